from django.db import migrations


class Migration(migrations.Migration):
    """The tables keep their names."""

    dependencies = [("probing", "0002_storage")]

    operations = [
        migrations.AlterModelTable("SummingCursor", "probing_summingcursor"),
        migrations.RenameModel("SummingCursor", "RollupCursor"),
    ]
