from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("probing", "0006_locations")]

    operations = [
        migrations.AddField(
            model_name="batch",
            name="extras",
            field=models.IntegerField(db_default=0, default=0),
        ),
    ]
