import sys

from db.decoding.cells import arrow_owned


def test_arrows_threads_are_given_no_python_object_to_let_go_of():
    data = bytes(range(256)) * 3
    references = sys.getrefcount(data)
    buffer = arrow_owned(data)
    assert sys.getrefcount(data) == references
    assert buffer.to_pybytes() == data
