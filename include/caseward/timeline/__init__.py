"""What has happened to a process: typed facts, and the sentences that tell them."""
