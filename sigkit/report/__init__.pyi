from .actions import advice as advice
from .pages import write_report as write_report
from .text import diagnosis_text as diagnosis_text
from .text import evaluation_text as evaluation_text
from .text import json_line as json_line
from .text import plain as plain
from .text import printable as printable
from .text import table_text as table_text
