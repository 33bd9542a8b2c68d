"""What `station.toml` calls the station, without loading its drivers and their libraries."""

from edge.files.folder import Folder
from edge.files.toml_file import located, parse, read_text
from edge.files.validation import validate
from protocol.model import Model, Name
from protocol.station import STATION_FORMAT


class Heading(Model):
    name: Name
    simulated: bool = False


def read_heading(folder: Folder) -> Heading:
    """Raises FileError."""
    file, text = folder.station_file.name, read_text(folder.station_file)
    table = parse(file, text, STATION_FORMAT)
    with located(file, text):
        return validate(Heading, {key: table[key] for key in Heading.model_fields if key in table})
