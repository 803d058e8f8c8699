"""Who hears what and when: each recipient is told how the present differs from what they know."""
