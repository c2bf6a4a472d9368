"""The [mqtt], [notifications] and [metrics] sections."""

from ipaddress import ip_address
from typing import Annotated

from pydantic import Field, model_validator

from edge_vein.settings import Address, Location, Port, Settings

_Level = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]  # all that Home Assistant allows in a topic


class MqttConfig(Settings):
    host: str = Field(pattern=r"^[A-Za-z0-9_:-]{1,63}(\.[A-Za-z0-9_-]{1,63})*$")
    port: Port | None = None
    id: _Level  # no default: two doors with one id would obey each other's commands
    name: str = Field(default="Door", min_length=1, max_length=200)
    username: str | None = None
    password_file: Location | None = None
    tls: bool = Field(default=False, strict=True)
    ca_file: Location | None = None
    discovery_prefix: _Level = "homeassistant"
    remote_unlock: bool = Field(default=False, strict=True)

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> "MqttConfig":
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username. Add it")
        if self.ca_file and not self.tls:
            raise ValueError("ca_file needs tls = true. Add it")
        return self


class NotificationsConfig(Settings):
    urls_file: Location  # a file of its own, since the addresses hold passwords
    name: str = Field(default="Door", min_length=1, max_length=200, pattern=r"^[^\r\n]*$")


class MetricsConfig(Settings):
    listen: Address = ip_address("127.0.0.1")
    port: Port = 9464
