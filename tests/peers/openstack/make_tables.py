"""Makes the databases whose migrations do not run on SQLite, in the current folder."""

from magnum.db.sqlalchemy import models as magnum
from neutron.db.migration.models import head as neutron
from octavia.db import models as octavia
from sqlalchemy import create_engine
from sqlalchemy.schema import CreateTable

magnum.Base.metadata.create_all(create_engine("sqlite:///magnum.sqlite"))
neutron.get_metadata().create_all(create_engine("sqlite:///neutron.sqlite"))

# Many of Octavia's keys refer to rows that only its migrations add.
with create_engine("sqlite:///octavia.sqlite").begin() as database:
    for table in octavia.LoadBalancer.metadata.tables.values():
        database.execute(CreateTable(table, include_foreign_key_constraints=[]))
