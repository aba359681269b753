"""What on-call staff are told, and how it reaches Slack."""
