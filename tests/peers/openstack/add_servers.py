"""Writes stopped servers straight into Nova's databases. Launching a thousand would take a quarter of an hour.

Usage: /usr/bin/python3 add_servers.py FOLDER PROJECT_ID NAME COUNT
"""

import sys
import uuid

from nova import config, context, objects
from nova.network.model import NetworkInfo

folder, project, name, count = sys.argv[1:]
objects.register_all()
config.parse_args([], default_config_files=[f"{folder}/nova.conf"])

admin = context.get_admin_context()
cell = next(cell for cell in objects.CellMappingList.get_all(admin) if not cell.is_cell0())
flavor = objects.Flavor.get_by_name(admin, "tiny")
for number in range(int(count)):
    whose = {"project_id": project, "user_id": "alice"}
    server = objects.Instance(
        admin, uuid=str(uuid.uuid4()), display_name=f"{name}-{number}", vm_state="stopped", flavor=flavor, **whose
    )
    server.info_cache = objects.InstanceInfoCache(network_info=NetworkInfo())
    server.create()
    objects.InstanceMapping(admin, instance_uuid=server.uuid, cell_mapping=cell, **whose).create()
