from ...._tables.axis cimport Axis
from ...._tables.table cimport Table
from ..request cimport Request
