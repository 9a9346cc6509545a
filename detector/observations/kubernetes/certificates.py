"""Requests for certificates."""

import base64
import re

from detector.observations.facts import CertificateSigningRequest
from detector.observations.kubernetes.meta import NAME_LIMIT, Part, Schema, Status

_NODE_PREFIX = "system:node:"
# In DER: the identifier of a common name (2.5.4.3), the tag of a UTF-8, printable or IA5 string, and its length.
_COMMON_NAME = re.compile(rb"\x06\x03\x55\x04\x03[\x0c\x13\x16](?:([\x00-\x7f])|\x81(.)|\x82(..))", re.DOTALL)
_PEM_BOUNDARY = re.compile(rb"-----[A-Z ]+-----")


def common_name(request: str) -> str:
    """Returns the common name in a PKCS #10 request, which is PEM in Base64.

    The subject comes first in it, so the first name is the one.
    """
    try:
        der = base64.b64decode(_PEM_BOUNDARY.sub(b"", base64.b64decode(request)))
    except ValueError:
        return ""
    match = _COMMON_NAME.search(der)
    if match is None:
        return ""
    length = int.from_bytes(match[1] or match[2] or match[3])
    return der[match.end() : match.end() + length].decode(errors="replace")


class _RequestSpec(Part, frozen=True):
    request: str = ""
    signer_name: str = ""
    username: str = ""

    def node(self) -> str:
        """Returns the node that the certificate is for.

        A node that is joining asks with a bootstrap token, so only its request names it.
        """
        for name in (common_name(self.request), self.username):
            if name.startswith(_NODE_PREFIX):
                return name.removeprefix(_NODE_PREFIX)[:NAME_LIMIT]
        return ""


class _RequestStatus(Status, frozen=True):
    certificate: str | None = None


class RequestSchema(Schema, tag="CertificateSigningRequest", frozen=True):
    spec: _RequestSpec = _RequestSpec()
    status: _RequestStatus = _RequestStatus()

    def fact(self) -> CertificateSigningRequest:
        return CertificateSigningRequest(
            *self.metadata.identity(),
            conditions=self.status.all_conditions(),
            signer=self.spec.signer_name[:NAME_LIMIT],
            node=self.spec.node(),
            issued=bool(self.status.certificate),
        )
