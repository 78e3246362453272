"""The AWS settings that Bedrock Runtime and Mantle share."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from botocore.exceptions import BotoCoreError, ClientError

from refold.events.errors import RefoldError
from refold.runtime.models.replies.redaction import Redactor

BEARER_TOKEN = "AWS_BEARER_TOKEN_BEDROCK"
CREDENTIALS = f"{BEARER_TOKEN} or your AWS credentials, and the account's access to this model"


def region(name: str, configured: str | None) -> str:
    """botocore itself reads only AWS_DEFAULT_REGION and the profile, which give `configured`."""
    found = (os.environ.get("AWS_REGION") or configured or "").strip()
    if not re.fullmatch(r"[a-z0-9-]+", found):
        raise RefoldError(f"{name}: set AWS_REGION to a region such as us-west-2.")
    return found


def no_credentials(name: str) -> RefoldError:
    return RefoldError(f"{name}: no AWS credentials were found. Set {BEARER_TOKEN} or AWS_PROFILE.")


@contextmanager
def setting_up(name: str) -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError, ValueError) as error:
        raise RefoldError(f"{name}: the AWS set-up is at fault: {Redactor().error(str(error))}") from None
