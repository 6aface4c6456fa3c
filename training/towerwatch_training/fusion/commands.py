from towerwatch.cli.guard import new_app

app = new_app("")
