import json
import sys

from steps import ROOT, run


def test_the_default_recipe_is_within_its_instruction_budget():
    script = ROOT / "benchmarks" / "instructions.py"
    results = json.loads(run(sys.executable, script, "three-span"))["results"]
    assert [result["runtime"] for result in results] == ["tflite", "onnx"]
    for result in results:
        assert result["stages"]["network"] > 0
        assert result["millions"] <= result["target_millions"]
