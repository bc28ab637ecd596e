from .framer import Framer as Framer
from .framer import Samples as Samples
from .framer import Tag as Tag
from .grids import GridFramer as GridFramer
