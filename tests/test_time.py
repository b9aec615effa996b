"""Joining the parts of runs, and joining energies to their frames."""

import numpy as np
import pytest

from smapflow import InputError
from smapflow.trajectory.energy_files import Series
from smapflow.trajectory.joining import values_per_frame
from systems import PDB, example_frames, prepared, write_frames

FRAMES = example_frames(30)


def parts(folder, *spans, ending="xtc"):
    """Each span is the example's frames to write, and the time of the first."""
    return [
        write_frames(
            folder / f"part{number}.{ending}", FRAMES[frames], first + 10.0 * np.arange(len(frames))
        )
        for number, (frames, first) in enumerate(spans)
    ]


def which_frames(result, coordinates):
    heavy = FRAMES[:, result.protein.is_heavy]
    return [int(np.abs(heavy - frame).max(axis=(1, 2)).argmin()) for frame in coordinates]


@pytest.mark.parametrize(
    "second",
    [
        (range(10, 20), 100),
        (range(9, 20), 90),
        (range(6, 20), 60),
        (range(9, 20), 0),
        (range(10, 20), 0),
        (range(10, 20), 10),
    ],
    ids=[
        "continues",
        "repeats",
        "overlaps",
        "restarts and repeats",
        "restarts",
        "restarts one step in",
    ],
)
def test_parts_join_into_one_run(tmp_path, second):
    result, coordinates = prepared(tmp_path, PDB, parts(tmp_path, (range(10), 0), second))
    assert which_frames(result, coordinates) == list(range(20))
    np.testing.assert_allclose(result.frames.times, 10 * np.arange(20))


def test_an_overlap_keeps_the_later_frames_on_the_stride(tmp_path):
    result, coordinates = prepared(
        tmp_path, PDB, parts(tmp_path, (range(10), 0), (range(25, 30), 50)), stride=3
    )
    assert which_frames(result, coordinates) == [0, 3, 26, 29]
    assert "5 overlapping frames replaced" in result.notes[0]


def test_a_repeated_frame_is_dropped_without_time_stamps(tmp_path):
    files = parts(tmp_path, (range(10), 0), (range(9, 20), 0), ending="xyz")
    result, coordinates = prepared(tmp_path, PDB, files, timestep="2 ps", start="10 ps")
    assert which_frames(result, coordinates) == list(range(5, 20))
    assert result.frames.times[0] == 10


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ({"start": "0.05 ns", "stop": "110 ps", "stride": 2}, [5, 7, 9, 11]),
        ({"start": 17}, [17, 18, 19]),
        ({"stop": 3}, [0, 1, 2]),
    ],
)
def test_the_window_applies_to_each_run(tmp_path, window, expected):
    result, coordinates = prepared(
        tmp_path, PDB, *parts(tmp_path, (range(20), 0), (range(20), 0)), **window
    )
    assert which_frames(result, coordinates) == 2 * expected


def test_impossible_windows_are_refused(tmp_path):
    with pytest.raises(InputError, match="leave none of the 5 frames"):
        prepared(tmp_path, PDB, parts(tmp_path, (range(5), 0)), start="1 ns")
    with pytest.raises(InputError, match=r"no time stamps\. Set `timestep`"):
        prepared(
            tmp_path,
            PDB,
            write_frames(tmp_path / "still.xtc", FRAMES[:5], np.zeros(5)),
            start="1 ns",
        )


def test_uneven_stamps_are_noted(tmp_path):
    result, _ = prepared(tmp_path, PDB, parts(tmp_path, (range(5), 0), (range(5, 9), 500)))
    assert "unevenly spaced, 10 to 460 ps" in result.notes[0]


@pytest.mark.parametrize("ending", ["xtc", "trr", "dcd", "xyz", "pdb"])
@pytest.mark.parametrize("share_left", [0.03, 0.5, 0.9])
def test_a_cut_off_last_frame_is_reported(tmp_path, ending, share_left):
    shorter = write_frames(tmp_path / f"five.{ending}", FRAMES[:5]).stat().st_size
    path = write_frames(tmp_path / f"six.{ending}", FRAMES[:6])
    assert not any("cut-off" in note for note in prepared(tmp_path, PDB, path)[0].notes)
    path.write_bytes(
        path.read_bytes()[: shorter + int(share_left * (path.stat().st_size - shorter))]
    )
    result, coordinates = prepared(tmp_path, PDB, path)
    assert which_frames(result, coordinates) == list(range(5))
    assert any("cut-off frame" in note for note in result.notes)


@pytest.mark.parametrize("ending", ["xtc", "dcd", "nc", "trr"])
@pytest.mark.parametrize("content", [b"", b"not a trajectory" * 20])
def test_unreadable_files_are_named(tmp_path, ending, content):
    (tmp_path / f"run.{ending}").write_bytes(content)
    with pytest.raises(InputError, match=rf"run\.{ending} cannot be read"):
        prepared(tmp_path, PDB, tmp_path / f"run.{ending}")


def joined(frames, *runs):
    """Each run is a list of (values, stamps or None)."""
    series = {
        f"e{run}{part}": Series(
            np.array(values, float), None if stamps is None else np.array(stamps, float)
        )
        for run, files in enumerate(runs)
        for part, (values, stamps) in enumerate(files)
    }
    names = [[f"e{run}{part}" for part in range(len(files))] for run, files in enumerate(runs)]
    return list(values_per_frame(names, series.__getitem__, frames))


@pytest.fixture
def restarted(tmp_path):
    """Seven frames read, six joined, and those at 10, 30 and 50 ps kept."""
    return prepared(
        tmp_path, PDB, parts(tmp_path, (range(3), 0), (range(2, 6), 0)), start=1, stride=2
    )[0].frames


@pytest.mark.parametrize(
    "files",
    [
        [(range(0, 60, 5), range(0, 60, 5))],
        [(range(0, 25, 5), range(0, 25, 5)), (range(20, 55, 5), range(0, 35, 5))],
        [([0, 10, 20], None), ([20, 30, 40, 50], None)],
        [(range(0, 60, 10), None)],
        [([10, 30, 50], None)],
    ],
    ids=[
        "one clock",
        "restarted clock",
        "a row per frame read",
        "per frame joined",
        "per frame kept",
    ],
)
def test_each_frame_gets_its_own_value(restarted, files):
    assert joined(restarted, files) == [10, 30, 50]


def test_values_are_never_interpolated_or_repeated(restarted):
    with pytest.raises(InputError, match="no value for 3 of the 3 frames, first at 10 ps"):
        joined(restarted, [(range(4), [0, 20, 40, 60])])
    with pytest.raises(InputError, match="has 5 values, but the trajectory has 6 frames"):
        joined(restarted, [(range(5), None)])


def test_several_runs_take_a_file_each_or_one_for_all(tmp_path):
    frames = prepared(tmp_path, PDB, *parts(tmp_path, (range(3), 0), (range(4), 0)), start=1)[
        0
    ].frames
    assert (
        joined(frames, [(range(3), None)], [(range(3, 7), None)])
        == joined(frames, [(range(7), None)])
        == [1, 2, 4, 5, 6]
    )
    with pytest.raises(InputError, match="2 runs, but 3 entries"):
        joined(frames, *[[(range(3), None)]] * 3)
