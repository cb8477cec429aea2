from pathlib import Path

import paraaf_keras as paraaf

LOS_ALAMOS_STOREYS = {"state 4": 1, "state 5": 1, "state 6": 2, "state 7": 2, "state 8": 3, "state 9": 3}


def test_the_los_alamos_frame_from_three_measured_frequencies(shared_data, tmp_path):
    structure = paraaf.load_structure(Path(__file__).parents[1] / "files" / "lanl3.toml")
    healthy, damaged = (paraaf.read_modes(shared_data / "lanl3" / name) for name in ("healthy.csv", "damaged.csv"))
    paraaf.train(structure, tmp_path, baseline=healthy)
    predictor = paraaf.Predictor(tmp_path / "model.onnx")
    assert predictor.predict(healthy[0]).verdict == "no_damage_found"
    found = {
        case.case: case.findings[0].elements for case in predictor.predict_many(damaged) if case.verdict == "damaged"
    }
    assert {"state 5", "state 7", "state 9"} <= set(found)
    for state, elements in found.items():
        assert set(elements) == ({2} if LOS_ALAMOS_STOREYS[state] == 2 else {1, 3})
    assert "Fit to the baseline" in (tmp_path / "report.html").read_text()
