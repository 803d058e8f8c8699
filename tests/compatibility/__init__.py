"""What a release offered and stored must keep working. See docs/compatibility.md."""
