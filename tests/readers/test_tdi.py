import h5py
import numpy as np
import pytest

from hiermc import InputError, read_tdi
from hiermc.readers import limits
from tests.lisa.spectra import write_tdi

FREQUENCY = np.fft.rfftfreq(1_000_000, 30.0)[200_000:201_000]
VALUES = np.arange(1000) * (1 + 2j)


def written(folder, frequency=FREQUENCY, channels=None, **attributes):
    channels = {"A": VALUES, "E": -VALUES} if channels is None else channels
    return write_tdi(folder / "tdi.h5", frequency, channels, **(attributes or {"generation": 2}))


def test_a_band_is_read_by_its_bins(tmp_path):
    spectrum = read_tdi(written(tmp_path, channels={"E": -VALUES, "A": VALUES.astype(np.complex64), "note": [1]}))
    assert spectrum.duration == pytest.approx(3e7, rel=1e-15)
    assert (spectrum.bins, spectrum.channels) == (range(200_000, 201_000), ("A", "E"))
    assert (spectrum.generation, spectrum.noiseless) == (2, False)
    np.testing.assert_array_equal(spectrum.read("EA", range(200_010, 200_020)), [-VALUES[10:20], VALUES[10:20]])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"frequency": FREQUENCY[::-1]}, "must rise"),
        ({"frequency": FREQUENCY[:0]}, "must rise"),
        ({"frequency": np.fft.fftshift(np.fft.fftfreq(1000))}, "must rise"),
        ({"frequency": np.geomspace(1e-3, 1e-2, 1000)}, "consecutive multiples"),
        ({"frequency": FREQUENCY.astype(np.float32)}, "double precision"),
        ({"frequency": np.where(np.arange(1000) == 5, np.nan, FREQUENCY)}, "consecutive multiples"),
        ({"frequency": np.arange(1000)}, "floating-point"),
        ({"channels": {"a": VALUES}}, "no dataset for a channel: X, A, E, T. It holds a, frequency"),
        ({"channels": {"A": VALUES.real}}, "A must be a one-dimensional dataset of complex numbers"),
        ({"channels": {"A": VALUES[:, None]}}, "one-dimensional"),
        ({"channels": {"A/values": VALUES}}, "one-dimensional"),
        ({"channels": {"A": VALUES[1:]}}, "1000 frequencies, but 999 values of A"),
        ({"channels": {"A": h5py.ExternalLink("other.h5", "A")}}, "held elsewhere"),
        ({"units": "strain"}, "needs the attribute generation"),
        ({"generation": 1.5}, "needs the attribute generation"),
        ({"generation": "2"}, "needs the attribute generation"),
        ({"generation": 1, "noiseless": "yes"}, "attribute noiseless"),
    ],
)
def test_bad_layouts(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_tdi(written(tmp_path, **changes))


def test_values_stored_in_another_file_are_not_read(tmp_path):
    with h5py.File(path := written(tmp_path), "a") as file:
        file.create_dataset("T", (1000,), complex, external=[(str(tmp_path / "raw"), 0, 16000)])
    with pytest.raises(InputError, match="T links to data held elsewhere"):
        read_tdi(path)


def test_files_that_are_not_data(tmp_path):
    path = written(tmp_path)
    for content in (path.read_bytes()[:3000], b"frequency,A\n", b""):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"Cannot read .* as HDF5"):
            read_tdi(path)
    h5py.File(path, "w").close()
    with pytest.raises(InputError, match="has no dataset 'frequency'"):
        read_tdi(path)
    with pytest.raises(InputError, match="a folder, not an HDF5 file"):
        read_tdi(tmp_path)


def test_a_nan_matters_only_in_the_band_that_is_read(tmp_path):
    spectrum = read_tdi(written(tmp_path, channels={"X": np.where(np.arange(1000) == 600, np.nan, VALUES)}))
    assert spectrum.read("X", range(200_000, 200_600)).shape == (1, 600)
    with pytest.raises(InputError, match=r"X\[600\], at 0\.00668667 Hz, is not a finite number"):
        spectrum.read("X", range(200_500, 200_700))


def test_too_wide_a_band_is_refused_before_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    spectrum = read_tdi(written(tmp_path))
    with pytest.raises(InputError, match=r"The band that the sources span .* more than 10,000 bytes"):
        spectrum.read("AE", spectrum.bins)
