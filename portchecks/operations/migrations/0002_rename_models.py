from django.db import migrations


class Migration(migrations.Migration):
    """The tables keep their names."""

    dependencies = [("operations", "0001_initial")]

    operations = [
        migrations.AlterModelTable("Pulse", "operations_pulse"),
        migrations.RenameModel("Pulse", "BeatHeartbeat"),
        migrations.AlterModelTable("Watch", "operations_watch"),
        migrations.RenameModel("Watch", "WatchdogState"),
    ]
