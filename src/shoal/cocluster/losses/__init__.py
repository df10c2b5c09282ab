"""The losses, by name. `base.Loss` says what the search asks of each."""

from shoal.cocluster.losses.absolute import Absolute
from shoal.cocluster.losses.base import Loss
from shoal.cocluster.losses.information import Information
from shoal.cocluster.losses.residue import Residue
from shoal.cocluster.losses.squared import Squared

LOSSES: dict[str, type[Loss]] = {
    "squared": Squared,
    "absolute": Absolute,
    "residue": Residue,
    "information": Information,
}
