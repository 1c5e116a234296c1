from .errors import InputError as InputError
from .errors import RobirtWarning as RobirtWarning
from .items import Item as Item
from .items import ItemTable as ItemTable

__version__: str
