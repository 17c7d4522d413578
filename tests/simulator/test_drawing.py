import io

import msgspec
from matplotlib.figure import Figure

from edgerotor.rotor.sketch import Sketch
from edgerotor_training.simulator import load_rotor, sketch_of
from edgerotor_training.simulator.outline import draw_shaft
from edgerotor_training.simulator.picture import save_picture

SKETCH = sketch_of(load_rotor("three-span"))


def drawn(sketch):
    figure = Figure(figsize=(8, 2))
    draw_shaft(figure.subplots(), sketch)
    figure.savefig(io.BytesIO(), format="svg")
    return figure.axes[0]


def test_the_sketch_of_three_span():
    assert (SKETCH.length_mm, SKETCH.bearings_mm) == (960, (0, 320, 640, 960))
    assert SKETCH.places_mm == {f"crack-{at_mm}mm": at_mm for at_mm in (100, 220, 420, 540)}


def test_only_a_fault_with_one_place_has_a_place(pump):
    more = """
    [[faults]]
    label = "bent"
    bow = { from_mm = 0, to_mm = 600, height_um = 20 }
    [[faults]]
    label = "heavy"
    unbalance = { at_mm = 350, amount_kg_m = 1e-3 }
    """
    assert sketch_of(pump("at_mm = 380", "at_mm = [300, 400]", more)).places_mm == {"heavy": 350}


def test_probes_are_named():
    axes = drawn(SKETCH)
    probes = {f"probe-{at_mm}mm": at_mm for at_mm in (40, 360, 680)}
    assert {text.get_text(): text.xy[0] for text in axes.texts} == probes
    assert len(axes.patches) == 7  # two sections, two couplings, three discs


def test_a_sketch_with_nothing_in_it_is_drawn_empty():
    assert not drawn(Sketch("", ())).patches


def test_names_are_not_read_as_mathematics(pump, tmp_path):
    name = r"$\nosuch{$"
    rotor = msgspec.structs.replace(pump('"x"', f"'{name} 轴'"), name=name, left_end=name)
    save_picture(tmp_path / "rotor.png", rotor)
    assert (tmp_path / "rotor.png").stat().st_size > 10_000
