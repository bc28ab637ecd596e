import io
import json
import struct
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import sigmf
from scipy.io import loadmat, savemat, wavfile

import dlcv_stream as dlcv
from dlcv_stream.blocks import FileSource
from dlcv_stream.recordings.pilots import load_pilots
from dlcv_stream.recordings.readers import reader_for
from dlcv_stream.recordings.reading import Reading
from dlcv_stream.simulation import Link
from tests.oracles import error_db

FRAMES = list(Link(4, 2, 32, 100, snr=20).frames(10))
PILOTS = FRAMES[0].pilots
SAMPLES = np.hstack([part for frame in FRAMES for part in (frame.rx_pilots, frame.rx_data)]) / 4
PARTS = np.ascontiguousarray(SAMPLES.T).view(np.float32)


def write_sigmf(name="a", datatype="cf32_le", data=PARTS, channels=4, **sections):
    overall = {
        "core:datatype": datatype,
        "core:num_channels": channels,
        "core:version": "1.2.0",
        "core:sample_rate": 100,
    }
    meta = {"global": overall, "captures": [{"core:sample_start": 0}], "annotations": []} | sections
    Path(f"{name}.sigmf-meta").write_text(json.dumps(meta))
    Path(f"{name}.sigmf-data").write_bytes(data.tobytes())
    return f"{name}.sigmf-meta"


def write_mat73(name, **arrays):
    """As MATLAB does: a text header, reversed axes, and complex numbers as records."""
    with h5py.File(name, "w", userblock_size=512) as file:
        for key, array in arrays.items():
            if isinstance(array, str):
                file[key] = np.array([[ord(character)] for character in array], np.uint16)
                file[key].attrs["MATLAB_class"] = np.bytes_("char")
            else:
                file[key] = np.ascontiguousarray(array.T).view([("real", "<f4"), ("imag", "<f4")])
    with open(name, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def archive():
    sigmf.fromfile(write_sigmf()).archive("b.sigmf")
    return ["b.sigmf"]


def collection():
    names = [write_sigmf(f"antenna {n}", data=row, channels=1) for n, row in enumerate(SAMPLES)]
    sigmf.SigMFCollection(names).tofile("all.sigmf-collection")
    return ["all.sigmf-collection"]


def as_windows_saves_it():
    Path("é a.SIGMF-META").write_bytes(b"\xef\xbb\xbf" + Path(write_sigmf()).read_bytes() + b"\r\n")
    Path("a.sigmf-data").rename("é a.SIGMF-DATA")
    return ["é a.SIGMF-DATA"]


FILES = {
    "sigmf": lambda: [write_sigmf()],
    "sigmf, renamed": as_windows_saves_it,
    "archive": archive,
    "collection": collection,
    "cf32": lambda: PARTS.tofile("a.CF32") or ["a.CF32", "--channels", 4],
    "ci16": lambda: (PARTS * 32767).astype("<i2").tofile("a.bin") or ["a.bin", "--channels", 4, "--datatype", "ci16"],
    "ci8": lambda: (PARTS * 127).round().astype("i1").tofile("a.cs8") or ["a.cs8", "--channels", 4],
    "cu8": lambda: (PARTS * 127 + 127.5).round().astype("u1").tofile("a.cu8") or ["a.cu8", "--channels", 4],
    "per antenna": lambda: (
        [row.tofile(f"{n}.cfile") or f"{n}.cfile" for n, row in enumerate(SAMPLES)] + ["--per-antenna"]
    ),
    "npy": lambda: np.save("a.npy", SAMPLES) or ["a.npy"],
    "npy, time first": lambda: np.save("a.npy", SAMPLES.T.astype(">c16")) or ["a.npy"],
    "npz": lambda: np.savez("a.npz", rx=SAMPLES, other=PILOTS) or ["a.npz", "--variable", "rx"],
    "mat": lambda: savemat("a.mat", {"rx": SAMPLES, "fs": 1e6, "note": "text"}) or ["a.mat"],
    "mat 7.3": lambda: write_mat73("a.mat", rx=SAMPLES.T, note="text") or ["a.mat"],
}


@pytest.fixture
def replay(dlcv_command):
    np.save("pilots.npy", PILOTS)
    return lambda *arguments, **options: dlcv_command("replay", *arguments, "--pilots", "pilots.npy", **options)


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_symbols(replay, kind):
    replay(*FILES[kind](), "--data-length", 100, "--out", "out.npz")
    out = np.load("out.npz")
    assert out["start"].tolist() == list(range(0, 1320, 132))
    assert error_db(out["symbols"], [frame.tx_data for frame in FRAMES]) < -17


@pytest.mark.parametrize(
    "datatype",
    [f"{c}{t}" for c in "rc" for t in ("i8", "u8", "i16_le", "u16_be", "i32_be", "u32_le", "f32_be", "f64_le")],
)
def test_every_sigmf_datatype_equals_the_reference_library(dlcv_command, datatype):
    part = np.dtype(f"{'>' if 'be' in datatype else '<'}{datatype[1]}{int(datatype[2:].split('_')[0]) // 8}")
    name = write_sigmf(
        datatype=datatype, data=np.random.default_rng(0).integers(128, size=600).astype(part), channels=3
    )
    (samples,) = reader_for([Path(name)], Reading())
    np.testing.assert_allclose(samples.values.T, sigmf.fromfile(name).read_samples(), rtol=1e-6)


def test_the_sigmf_logo_equals_the_reference_library(recordings):
    path = recordings / "sigmf_logo.sigmf-meta"
    ours = np.hstack([samples.values for samples in reader_for([path], Reading())])
    np.testing.assert_array_equal(ours.T, sigmf.fromfile(path).read_samples())


def test_annotations_give_lengths_and_captures_give_gaps_and_times(dlcv_command, caplog):
    notes = [{"core:sample_start": 132 * i, "core:sample_count": 132 - i, "core:label": "burst"} for i in range(4)]
    captures = [
        {"core:sample_start": 0, "core:datetime": "2020-01-01T00:00:00Z"},
        {"core:sample_start": 50, "core:datetime": "2020-01-01T00:00:00.5Z"},
        {"core:sample_start": 200, "core:datetime": "2020-01-01T00:01:00Z"},
    ]
    first, _lost, *rest = FileSource(write_sigmf(annotations=notes, captures=captures), PILOTS, tag="burst")
    assert [(f.seq, f.rx_data.shape[1]) for f in (first, *rest)] == [(0, 100), (2, 98), (3, 97)]
    assert rest[0].time - first.time == pytest.approx(60.64)
    assert "left out 1 frames" in caplog.text


def test_a_cut_off_file_gives_its_whole_frames_and_says_what_was_left(replay):
    printed = replay(write_sigmf(data=PARTS.ravel()[:-403]), "--data-length", 100)
    assert "9 frames" in printed and "left out 1 frames" in printed and "20 bytes" in printed


def test_an_archive_writes_nothing(replay, tmp_path):
    write_sigmf()
    Path("inner").mkdir()
    with tarfile.open("inner/b.sigmf", "w") as tar:
        for ending in ("meta", "data"):
            tar.add(f"a.sigmf-{ending}", f"../escaped.sigmf-{ending}")
    assert "10 frames" in replay("inner/b.sigmf", "--period", 132)
    assert not list(tmp_path.parent.rglob("escaped*"))


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: PARTS.tofile("a.bin") or ["a.bin"], "--datatype"),
        (lambda: PARTS.tofile("a.cf32") or ["a.cf32"], "--channels"),
        (lambda: np.save("a.npy", np.ones((200, 300))) or ["a.npy"], "--time-axis"),
        (lambda: np.savez("a.npz", x=SAMPLES, y=SAMPLES) or ["a.npz"], "--variable"),
        (lambda: np.save("a.npy", np.array([{}, {}])) or ["a.npy"], "a.npy"),
        (lambda: np.save("a.npy", np.hstack([f.rx_data for f in FRAMES]) + 5) or ["a.npy"], "the best score was"),
        (lambda: Path("a.sigmf-data").touch() or ["a.sigmf-data"], "a.sigmf-meta is missing"),
        (lambda: [write_sigmf(), "--out", "a.sigmf-data"], "replace an input"),
    ],
)
def test_what_cannot_be_read_is_never_guessed(replay, make, named):
    assert named in replay(*make(), "--data-length", 100, fails=True)


def test_every_output_format_holds_the_same_symbols(replay):
    for out in ("o.npz", "o.mat", "o.cf32", "o.sigmf-meta", "p.sigmf"):
        replay(write_sigmf(), "--period", 132, "--out", out)
    symbols = np.load("o.npz")["symbols"]
    np.testing.assert_array_equal(loadmat("o.mat")["symbols"], symbols)
    assert loadmat("o.mat", simplify_cells=True)["status"].tolist() == ["ok"] * 10
    np.testing.assert_array_equal(np.fromfile("o.cf32", "<c8").reshape(-1, 2).T, np.hstack(symbols))
    for recording in map(sigmf.fromfile, ("o.sigmf-meta", "p.sigmf")):
        recording.validate()
        np.testing.assert_array_equal(recording.read_samples().T, np.hstack(symbols))
        assert [note["dlcv:start"] for note in recording.get_annotations()] == list(range(0, 1320, 132))


@pytest.mark.parametrize("save", [lambda name, **arrays: savemat(name, arrays), write_mat73])
@pytest.mark.parametrize("axis", [0, -1])
def test_matlab_frame_sets_with_frames_first_or_last(dlcv_command, save, axis):
    stacks = {name: np.stack([getattr(f, name) for f in FRAMES], axis) for name in ("rx_pilots", "rx_data")}
    save("in.mat", pilots=PILOTS, modulation="qpsk", **stacks)
    dlcv_command("replay", "in.mat", "--out", "out.npz")
    equalizer = dlcv.Equalizer(constellation="qpsk")
    np.testing.assert_array_equal(np.load("out.npz")["symbols"], [equalizer.process(f).symbols for f in FRAMES])


@pytest.mark.parametrize(
    ("text", "layers"),
    [
        ("1+2j\n-3-4j\n0.5+0j\n", None),
        ("\ufeff1+2i, -3-4i, 5e-1\r\n\r\n", None),
        ("% from MATLAB\n   1.0 + 2.0i  -3.0 - 4.0i   0.5 + 0.0i", None),
        (" (1.0e+00+2.0e+00j)\n (-3.0e+00+-4.0e+00j)\n (5.0e-01+0.0e+00j)", None),
        ("[1+2i; -3-4i; .5]", None),
        ("1,2\n-3,-4\n0.5,0\n", 1),
        ("Q,I\n2,1\n-4,-3\n0,0.5\n", None),
    ],
)
def test_pilots_as_people_type_them(tmp_path, text, layers):
    (tmp_path / "p.TXT").write_bytes(text.encode())
    np.testing.assert_array_equal(load_pilots(tmp_path / "p.TXT", layers), [[1 + 2j, -3 - 4j, 0.5]])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("1,2\n3,4\n5,6", "--layers"),
        ("1\n2x", "line 2"),
        ("1\n#DIV/0!", "line 2"),
        ("1\n(0.5)", "line 2"),
        ("0,7;0,7\n1;1", "decimal"),
        ("I,Q\n1,\n-1,", "line 2 has 1 values"),
        ("", "no pilots"),
    ],
)
def test_unclear_pilots_are_refused(tmp_path, text, named):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(ValueError, match=named):
        load_pilots(tmp_path / "p.csv")


def test_pilots_from_arrays_in_any_orientation(tmp_path):
    cycled = np.stack([PILOTS, -PILOTS, 1j * PILOTS])
    np.save(tmp_path / "columns.npy", PILOTS.T)
    savemat(tmp_path / "last.mat", {"p": np.moveaxis(cycled, 0, -1)})
    PILOTS.T.tofile(tmp_path / "raw.cf32")
    np.testing.assert_array_equal(load_pilots(tmp_path / "columns.npy"), PILOTS)
    np.testing.assert_array_equal(load_pilots(tmp_path / "last.mat"), cycled)
    np.testing.assert_array_equal(load_pilots(tmp_path / "raw.cf32", 2), PILOTS)


RAMP = [1 + 2j, -3 - 4j, 0.5, 1j, -1, 2 - 1j]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (",I,Q", "{i},{re},{im}"),
        (",0", "{i},{z}"),
        ('"","V1","V2"', '"{n}",{re},{im}'),
        ("index;re;im", "{n};{re};{im}"),
        ("Unnamed: 0,I,Q", "{i},{re},{im}"),
        ("Q,I,n,note", "{im},{re},{n},fine"),
        ("", "{z} {i}"),
        ("", "{i} {z}"),
        ("time,value", "{i}e-6,{z}"),
        ("Pilots of run A\nq1\ti1", "{im}\t{re}"),
    ],
)
def test_an_index_is_no_layer_and_a_header_no_pilot(tmp_path, header, row):
    rows = [row.format(i=i, n=i + 1, re=z.real, im=z.imag, z=z) for i, z in enumerate(map(complex, RAMP))]
    (tmp_path / "p.csv").write_text("\n".join([header, *rows]))
    np.testing.assert_array_equal(load_pilots(tmp_path / "p.csv", 1), [RAMP])


def test_a_row_that_numbers_the_columns_is_a_header(tmp_path):
    (tmp_path / "p.csv").write_text("0,1,2,3,4,5\n" + ",".join(map(str, RAMP)))
    np.testing.assert_array_equal(load_pilots(tmp_path / "p.csv"), [RAMP])


@pytest.mark.parametrize("text", ["0\n(1+1j)\n(1-1j)", "0,1\n0.7,0.7\n-0.7,0.7", "j\n-1\n1", "0,1j\n1,-1j\n2,1j"])
def test_two_readings_of_pilots_are_named(tmp_path, text):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(ValueError, match="may be"):
        load_pilots(tmp_path / "p.csv", 1)


@pytest.mark.parametrize(
    ("spelling", "part"), [("sc16", "<i2"), (".CS16", "<i2"), ("ci16_le", "<i2"), ("ci16_be", ">i2"), ("cfile", "<f4")]
)
def test_datatype_takes_every_spelling(replay, spelling, part):
    (PARTS * 20_000).astype(part).tofile("a.bin")
    assert "10 frames (10 ok)" in replay("a.bin", "--datatype", spelling, "--channels", 4, "--period", 132)


def test_swapped_i_and_q_are_found_with_conjugates(replay):
    frame = next(Link(4, 1, 32, 100, 20, "random").frames())
    np.save("pilots.npy", frame.pilots)
    np.save("a.npy", 1j * np.hstack([frame.rx_pilots, frame.rx_data] * 10).conj())
    assert "--conjugate" in replay("a.npy", "--data-length", 100, fails=True)
    assert "10 frames (10 ok)" in replay("a.npy", "--data-length", 100, "--conjugate")


def test_a_wav_file_is_never_taken_for_raw_iq(replay):
    wavfile.write("a.wav", 48_000, PARTS)
    Path("a.wav").rename("a.cf32")
    assert "10 frames (10 ok)" in replay("a.cf32", "--channels", 4, "--period", 132)


def test_sigmf_counts_may_be_floats_or_left_out(replay):
    for count in ({"core:sample_count": 132.0}, {}):
        notes = [{"core:sample_start": 132.0 * i} | count for i in range(10)]
        replay(write_sigmf(annotations=notes), "--annotations", "--out", "out.npz")
        assert np.load("out.npz")["symbols"].shape == (10, 2, 100)


@pytest.mark.parametrize(
    ("section", "named"),
    [
        ({"captures": [{"core:sample_start": 0, "core:datetime": "noon"}]}, "core:datetime"),
        ({"captures": [{"core:sample_start": "0"}]}, "core:sample_start"),
        ({"annotations": [{"core:sample_start": 0, "core:sample_count": 1.5}]}, "core:sample_count"),
        ({"global": {"core:datatype": "complex64"}}, "core:datatype"),
        ({"global": {"core:datatype": "cf32_le", "num_channels": 4}}, "num_channels"),
        ({"global": {}}, "core:datatype is missing"),
    ],
)
def test_a_sigmf_error_names_the_key(replay, section, named):
    assert named in replay(write_sigmf(**section), "--period", 132, fails=True)


def matlab_string(name, version):
    """Add modulation = "qpsk" as MATLAB saves it, and another object behind it."""
    handle = np.array([[0xDD000000, 2, 1, 1, 1, 1]], "<u4")
    if version == 7.3:
        with h5py.File(name, "r+") as file:
            file["modulation"] = handle
            file["modulation"].attrs.update(MATLAB_class=np.bytes_("string"), MATLAB_object_decode=3)
        return

    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    savemat(buffer := io.BytesIO(), {"x": handle.T})
    with open(name, "ab") as file:
        for texts in ((b"modulation", b"MCOS", b"string"), (b"when", b"MCOS", b"datetime")):
            head = element(6, struct.pack("<II", 17, 0)) + b"".join(element(1, text) for text in texts)
            file.write(element(14, head + buffer.getvalue()[128:]))


SET = {name: np.stack([getattr(f, name) for f in FRAMES], -1) for name in ("rx_pilots", "rx_data")} | {"pilots": PILOTS}


@pytest.mark.parametrize("version", [7, 7.3])
def test_a_matlab_string_is_named_unless_an_option_overrides_it(dlcv_command, version):
    savemat("in.mat", SET) if version == 7 else write_mat73("in.mat", **SET)
    matlab_string("in.mat", version)
    assert "modulation is a MATLAB string" in dlcv_command("replay", "in.mat", fails=True)
    assert "10 ok" in dlcv_command("replay", "in.mat", "--constellation", "qpsk")


def test_objects_beside_the_samples_do_no_harm(replay):
    savemat("a.mat", {"rx": SAMPLES, "setup": {"gain": np.ones(3)}, "none": []})
    matlab_string("a.mat", 7)
    assert "10 ok" in replay("a.mat", "--period", 132)


@pytest.mark.parametrize(
    "more",
    [
        {"tx_data": [], "modulation": ""},
        {"modulation": np.array([["qpsk", "QPSK"]] * 10, object)},
        {"rx_pilots": np.moveaxis(SET["rx_pilots"], -1, 0), "rx_data": np.moveaxis(SET["rx_data"], -1, 0)[..., 0]},
    ],
    ids=["empties", "a cell for each layer", "one data symbol"],
)
def test_frame_sets_as_matlab_saves_them(dlcv_command, more):
    savemat("in.mat", SET | more)
    assert "10 ok" in dlcv_command("replay", "in.mat")


def test_what_a_mat_file_cannot_give_is_named(dlcv_command):
    Path("text.mat").write_text("# Created by Octave 9.2.0\n# name: pilots\n")
    savemat("struct.mat", {"s": SET})
    assert "-v7" in dlcv_command("replay", "text.mat", fails=True)
    assert "s is a MATLAB struct" in dlcv_command("replay", "struct.mat", fails=True)


def capture(start, **fields):
    return {f"core:{name}": value for name, value in {"sample_start": start, **fields}.items()}


def assert_right(replay, name, frames):
    replay(name, "--period", 132, "--out", "out.npz")
    out = np.load("out.npz")
    assert out["seq"].tolist() == frames and error_db(out["symbols"], [FRAMES[i].tx_data for i in frames]) < -17


@pytest.mark.parametrize("after", [{"global_index": 500}, {"datetime": "2020-01-01T01:00:05.000+01:00"}])
def test_periodic_frames_keep_their_place_across_a_gap_of_known_length(replay, after):
    captures = [capture(0, global_index=0, datetime="2020-01-01 00:00:00.000"), capture(300, **after)]
    assert_right(
        replay, write_sigmf(data=np.delete(PARTS, slice(300, 500), 0), captures=captures), [0, 1, *range(4, 10)]
    )


def test_a_period_counts_from_the_first_sample_whatever_its_index(replay):
    overall = {"core:datatype": "cf32_le", "core:num_channels": 4, "core:offset": 1000}
    assert_right(replay, write_sigmf(captures=[capture(1000)], **{"global": overall}), list(range(10)))


def test_each_member_of_a_collection_has_its_own_gaps_and_all_one_rate(replay):
    collection()
    for antenna, (start, stop) in {0: (140, 150), 2: (700, 800)}.items():
        data, captures = (
            np.delete(SAMPLES[antenna], slice(start, stop)),
            [capture(0), capture(start, global_index=stop)],
        )
        write_sigmf(f"antenna {antenna}", data=data, channels=1, captures=captures)
    assert_right(replay, "all.sigmf-collection", [0, 2, 3, 4, 7, 8, 9])
    write_sigmf("antenna 1", data=SAMPLES[1], **{"global": {"core:datatype": "cf32_le", "core:sample_rate": 200}})
    assert "rates differ" in replay("all.sigmf-collection", "--period", 132, fails=True)
