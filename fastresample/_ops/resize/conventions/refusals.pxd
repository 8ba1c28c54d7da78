from ..request cimport Request
