"""Times on the cluster's clock."""

from typing import Annotated, TypeAlias

from msgspec import Meta

# A moment that the engine has noted and stores. It moves when the cluster's clock steps, as a duration does not.
Time: TypeAlias = Annotated[float, Meta(extra={"moves_with_the_clock": True})]
