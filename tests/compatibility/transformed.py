"""What a migration rewrites on purpose, and so is not compared row for row.

Name a `table` or a `table.column`, and say where its data went. What the product answers from that
data is still compared.
"""

TRANSFORMED = {
    "django_content_type.model": "Django rewrites it when a model is renamed.",
}
