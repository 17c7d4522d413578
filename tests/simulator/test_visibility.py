import pytest

from edgerotor_training.simulator.visibility import visibility

CRACK = "crack = { at_mm = 380, depth_ratio = [0.3, 0.4] }"


@pytest.mark.parametrize(
    ("fault", "order"),
    [
        ('crack = { at_mm = 380, kind = "open" }', 2),
        ("crack = { at_mm = 580, depth_ratio = 0.5 }", None),  # the unloaded stub past the bearing
        ("unbalance = { at_mm = 350, amount_kg_m = 1e-3 }", 1),
        ("unbalance = { at_mm = 350, amount_kg_m = 1e-6 }", None),
        ("bow = { from_mm = 150, to_mm = 550, height_um = 50 }", 1),
        ("bow = { from_mm = 560, to_mm = 600, height_um = 1 }", None),
        ("misalignment = { at_mm = 115, offset_mm = 0.1 }", 2),
    ],
)
def test_whether_and_where_a_fault_shows(pump, fault, order):
    [found] = visibility(pump(CRACK, fault), speeds_rpm=[1450])
    assert (found.order if found.visible else None) == order
    assert found.hidden_at_rpm == (() if order else (1450,))


def test_a_fault_can_be_hidden_at_some_speeds_only(pump):
    rotor = pump(CRACK, "unbalance = { at_mm = 350, amount_kg_m = 1e-3 }")
    assert visibility(rotor, speeds_rpm=[10, 1400, 1500])[0][3:] == (1, (10,))


def test_one_fault_can_mask_another(pump):
    rotor = pump(more="misalignment = { at_mm = 115, offset_mm = 2, ripple = 0.5 }")
    found = visibility(rotor, speeds_rpm=[1450])
    assert [(x.part, x.visible) for x in found] == [("crack", False), ("misalignment", True)]
