"""Cinder's volumes and backups, as empty files and as nothing."""

from pathlib import Path

from cinder.backup.driver import BackupDriver
from cinder.objects.volume import Volume
from cinder.tests.fake_driver import FakeLoggingVolumeDriver
from cinder.volume import volume_utils

# Before a backup, Cinder would look at this machine's storage adapters, as root.
volume_utils.brick_get_connector_properties = lambda *_, **__: {}


class Volumes(FakeLoggingVolumeDriver):
    def validate_connector(self, connector: dict) -> None:
        pass

    def initialize_connection(self, volume: Volume, connector: dict) -> dict:
        Path(volume.id).touch()
        return {"driver_volume_type": "local", "data": {"device_path": str(Path(volume.id).resolve())}}


class Backups(BackupDriver):
    def backup(self, *_, **__) -> None:
        pass

    restore = delete_backup = backup
