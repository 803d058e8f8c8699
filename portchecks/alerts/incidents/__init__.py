"""From verdicts to incidents, and what people do about them."""
