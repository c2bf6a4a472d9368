"""The [console] section."""

from ipaddress import ip_address

from pydantic import model_validator

from edge_vein.settings import Address, Location, Port, Settings


class ConsoleConfig(Settings):
    listen: Address = ip_address("127.0.0.1")
    port: Port = 8443
    certificate: Location | None = None
    private_key: Location | None = None  # it may also be in the certificate's file

    @property
    def tls(self) -> bool:
        return bool(self.certificate) or not self.listen.is_loopback

    @model_validator(mode="after")
    def _key_has_a_certificate(self) -> "ConsoleConfig":
        if self.private_key and not self.certificate:
            raise ValueError("private_key needs a certificate. Add it")
        return self
