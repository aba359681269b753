"""From a source to stored events: each delivery is judged, matched with what is known, and stored."""
