"""Running the commands of a page of the manual."""

import os
import re
import sys
import textwrap
from pathlib import Path

from tests.support import REPOSITORY

PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


def blocks(page, language):
    text = (REPOSITORY / "docs" / page).read_text()
    return [textwrap.dedent(body) for body in re.findall(rf"```{language}\n(.*?)^ *```", text, re.S | re.M)]
