from benchmarks.features.__main__ import main
from benchmarks.features.timing import Bench


def test_a_part_prints_only_the_lines_and_lengths_asked_for(capsys):
    main(["predictions", "outputs", "--only", "float32", "pickle", "--rows", "100"])
    printed = capsys.readouterr().out
    lines = [line.split("|")[1:-1] for line in printed.splitlines() if line.startswith("| ")]
    assert [(line[0].strip(), len(line)) for line in lines[2::3]] == [
        ("Short formula, float32", 2),
        ("Pickle and unpickle", 4),
    ]
    assert " of 2 targets are met" in printed


def test_only_a_result_over_its_target_is_a_miss(tmp_path):
    bench = Bench(tmp_path, [], [], cpu=False, seed=0)
    cells = [bench.judged(2.5, target) for target in (3, 2, None)]
    assert (cells, bench.verdicts) == (["2.50", "**2.50**", "2.50"], [True, False])
