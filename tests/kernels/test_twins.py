"""Each kernel equals its twin exactly, on odd sizes and on the planes that come nearest to overflow."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_inspect.kernels.channel import READING_SIZE
from edge_inspect.kernels.operators import LINE_OPERATORS, SQUARE_OPERATORS
from edge_inspect.kernels.planes import BLANK, Plane
from edge_inspect.kernels.program import NO_COLOUR, Program

seeds = st.integers(0, 2**32)
BLACK = np.zeros((64, 64), np.uint8)


@st.composite
def arrays(draw, low, high, smallest=8, largest=150, layers=1):
    shape = (layers, draw(st.integers(smallest, largest)), draw(st.integers(smallest, largest)))
    rng, (_, y, x) = np.random.default_rng(draw(seeds)), np.indices(shape)
    period = draw(st.sampled_from([1, 2, 4]))
    extremes = [
        y // period % 2,
        x // period % 2,
        (y // period + x // period) % 2,
        y < 0,
        y >= 0,
        rng.random(shape) < 0.5,
    ]
    choices = [rng.integers(low, high + 1, shape), *(np.where(bright, high, low) for bright in extremes)]
    return choices[draw(st.sampled_from([0, 0, *range(len(choices))]))]


def frames(layers=1):
    return arrays(0, 255, 64, layers=layers).map(lambda a: np.moveaxis(a, 0, -1).squeeze().astype(np.uint8, "C"))


def planes(low=-2047, high=2047, **sizes):
    return arrays(low, high, **sizes).map(lambda a: a.astype(np.int16))


class Bench:
    """A program whose inputs are given, and whose workspace starts full of rubbish."""

    def __init__(self, frame=BLACK):
        self.frame, self.inputs = frame, []
        self.program = Program(max(frame.shape[1], 160), 160, colour=True)
        self.program.frame = Plane(*frame.shape[:2])

    def given(self, cells, **geometry):
        plane = self.program.new(Plane(*cells.shape[1:], layers=len(cells), **geometry))
        self.inputs.append((plane, cells))
        return plane

    def result(self, plane):
        executable = self.program.executable()
        executable.work[:] = np.random.default_rng(0).integers(-32768, 32768, executable.work.size)
        for source, cells in self.inputs:
            executable.cells(source)[:] = cells
        colour = self.frame.ndim == 3
        executable.run(*((BLACK, self.frame.reshape(len(self.frame), -1)) if colour else (self.frame, NO_COLOUR)))
        return executable.cells(plane)


def assert_equal(actual, expected):
    np.testing.assert_array_equal(actual, np.reshape(expected, actual.shape))


@given(frames())
def test_halving_a_frame(frame):
    bench = Bench(frame)
    assert_equal(bench.result(bench.program.halve(bench.program.frame)), naive.halve(frame))


@given(planes(smallest=4))
def test_halving_a_plane(cells):
    bench = Bench()
    assert_equal(bench.result(bench.program.halve(bench.given(cells))), naive.halve(cells[0]))


@pytest.mark.parametrize("floor", [1, 16, 128])
def test_log_of_every_value(floor):
    bench, cells = Bench(), np.arange(32768).reshape(1, 256, 128)
    bench.program.log_tone(plane := bench.given(cells), floor)
    assert_equal(bench.result(plane), naive.log_tone(cells, floor))


def test_the_log_is_a_log():
    values = np.arange(1, 32768)
    assert abs(naive.log2(values) - 512 * np.log2(values)).max() < 1.1


@given(frames())
def test_weave_contrasts(frame):
    bench = Bench(frame)
    contrasts = bench.result(bench.program.weave_contrasts(bench.program.halve(bench.program.frame)))
    assert_equal(contrasts, naive.weave_contrasts(frame))


@given(frames(layers=3))
def test_hues(frame):
    bench = Bench(frame)
    assert_equal(bench.result(bench.program.hues()), naive.hues(frame))


@given(planes(), st.booleans())
def test_slits(cells, down):
    bench = Bench()
    slits = bench.program.slits(bench.given(cells), down=down)
    assert_equal(bench.result(slits), naive.blocks(cells[0], *((8, 1) if down else (1, 8))))


@given(planes(layers=6))
def test_adding_layers(cells):
    bench = Bench()
    assert_equal(bench.result(bench.program.add_layers(bench.given(cells))), cells.sum(axis=0, dtype=int) >> 3)


@given(planes(0, 32767))
def test_means_across(cells):
    bench = Bench()
    means = bench.program.means_across(bench.given(cells))
    assert_equal(bench.result(means), naive.saturate(naive.blocks(cells[0], 1, 8)) >> 3)


@given(planes(0, 32767), st.integers(0, 32767))
def test_capping(cells, highest):
    bench = Bench()
    bench.program.cap(plane := bench.given(cells), highest)
    assert_equal(bench.result(plane), np.minimum(cells, highest))


@given(planes())
def test_means_down(cells):
    bench = Bench()
    assert_equal(bench.result(bench.program.means_down(bench.given(cells))), naive.blocks(cells[0], 8, 1) >> 3)


@given(planes(smallest=16, largest=300), st.booleans(), seeds)
def test_slants(cells, down, seed):
    bench, gains = Bench(), np.random.default_rng(seed).integers(0, 32768, (1, 8))
    expected = naive.slants(cells[0], gains) if down else naive.slants(cells[0].T, gains).T
    assert_equal(bench.result(bench.program.slants(bench.given(cells), gains, down=down)), expected)


def row_table(levels, seed):
    """One that leaves some of these rows alone, and cannot bring all the others back."""
    usual = min(max(int(np.median(levels) * np.random.default_rng(seed).choice([0.3, 1, 3])), 1), 20000)
    return [usual, usual * 9 // 8, usual * 3 // 2 + 1]


@given(planes(), seeds)
def test_calming_rows(cells, seed):
    cells = cells >> np.random.default_rng(seed).integers(0, 4, (cells.shape[1], 1))
    bench, table = Bench(), row_table(naive.row_roughness(cells[0]), seed)
    bench.program.calm_rows(plane := bench.given(cells), np.array([table]))
    assert_equal(bench.result(plane), naive.calm_rows(cells[0], table))


@given(planes(0, 32767, smallest=1), st.booleans(), st.sampled_from([0, 13]), seeds)
def test_damping_rows(cells, patchy, band, seed):
    rng = np.random.default_rng(seed)
    cells = cells >> rng.integers(0, 4, (cells.shape[1], 1))
    cells[:, : rng.integers(3), :] = cells[..., : rng.integers(cells.shape[2])] = BLANK
    bench, table = Bench(), row_table(naive.row_distances(cells[0], patchy), seed)
    bench.program.damp_rows(plane := bench.given(cells), np.array([table]), patchy=patchy, band=band)
    assert_equal(bench.result(plane), naive.damp_rows(cells[0], table, patchy, band))


@given(frames(), st.integers(0, 2), seeds)
def test_measuring_the_pitch(frame, count, seed):
    corners = np.sort(np.random.default_rng(seed).integers(-30, 180, (count, 2, 2)), axis=1).reshape(count, 4)
    bench = Bench(frame)
    rectangles = bench.given(corners[None]) if count else None
    pitch = bench.program.measure_pitch(bench.program.halve(bench.program.frame), rectangles)
    assert_equal(bench.result(pitch), naive.pitch(frame, corners))


@given(
    seeds,
    st.sampled_from([10, 60, 256]),
    st.sampled_from([0, 1]),
    st.sampled_from([-1, 0]),
    st.sampled_from([999, 1000]),
)
def test_matching_the_pitch(seed, size, reason, slack, score):
    bench, (pitch, *means) = Bench(), np.random.default_rng(seed).integers(-size, size + 1, (4, 32))
    bench.inputs.append((bench.program.report, reason))
    limit = np.array([[naive.mismatch(pitch, np.array(means)) + slack]])
    bench.program.match_pitch(
        bench.given(pitch[None, None]), np.array(means), limit, bench.given(np.array([[[score]]]))
    )
    assert bench.result(bench.program.report)[0, 0, 0] == (reason or (5 if slack and score < 1000 else 0))


@given(planes(layers=2), st.integers(1, 200))
def test_adding_the_tones_distance(cells, gain):
    bench, distances = Bench(), 16 * abs(cells[1:])
    bench.program.add_tone_distance(plane := bench.given(distances), bench.given(cells[:1]), np.array([[gain]]))
    assert_equal(bench.result(plane), naive.add_tone_distance(distances[0], cells[0], gain))


@given(planes(smallest=4), st.booleans())
def test_following_a_skew(cells, down):
    bench, turned = Bench(), (lambda a: a) if down else np.transpose
    plain, skewed = (bench.program.destripe(bench.given(cells), down=down, skewed=each) for each in (False, True))
    assert_equal(bench.result(skewed), turned(naive.follow_skew(turned(cells[0]), turned(bench.result(plain)[0]))))


@given(planes() | planes(0, 32767), st.just(2) | st.integers(1, 16), st.just(2) | st.integers(1, 16))
def test_zone_sums(cells, down, across):
    bench = Bench()
    zones = bench.program.zone_sums(bench.given(cells), down, across)
    assert_equal(bench.result(zones), naive.zone_sums(cells[0], down, across))


@given(planes(smallest=4), st.sampled_from([(0, 2), (1, 5), (1, 7), (2, 3)]))
def test_standing_out(cells, reaches):
    bench = Bench()
    result = bench.result(bench.program.stand_out(bench.given(cells), reaches))
    assert_equal(result, naive.stand_out(cells[0], *reaches))


@given(planes(), seeds)
def test_flat_field(cells, seed):
    bench, field = Bench(), np.random.default_rng(seed).integers(-2047, 2048, cells.shape[1:])
    bench.program.subtract_field(plane := bench.given(cells), field)
    assert_equal(bench.result(plane), naive.clamp(cells[0] - field))


@given(planes(smallest=4))
def test_untilting(cells):
    bench = Bench()
    assert_equal(bench.result(bench.program.untilt(bench.given(cells))), naive.untilt(cells[0]))


@given(planes(0, 32767, smallest=2), seeds)
def test_damping_the_border(cells, seed):
    bench, gains = Bench(), np.minimum(np.random.default_rng(seed).integers(0, 400, (4, 4)), 256)
    bench.program.damp_border(plane := bench.given(cells), gains)
    assert_equal(bench.result(plane), naive.damp_border(cells[0], gains))


@given(planes(smallest=4))
def test_unruling(cells):
    bench = Bench()
    once = bench.program.destripe(bench.given(cells), down=True)
    assert_equal(bench.result(bench.program.destripe(once, down=False)), naive.destripe(cells[0]))


@given(planes(), seeds)
def test_continuing_stripes(cells, seed):
    bench, corners = Bench(), np.sort(np.random.default_rng(seed).integers(-30, 150, (3, 2, 2)), axis=1).reshape(3, 4)
    plane = bench.given(cells, left=-1, top=-1, width=3, height=3)
    bench.program.continue_stripes(plane, bench.given(corners[None]))
    assert_equal(bench.result(plane), naive.continue_stripes(cells[0], plane, corners))


@pytest.mark.parametrize(
    ("down", "across", "layers", "components"), [(4, 4, 1, 15), (8, 1, 1, 7), (1, 8, 1, 7), (1, 1, 6, 6), (1, 1, 2, 2)]
)
@given(data=st.data(), seed=seeds, means=st.integers(1, 5), size=st.sampled_from([300, 3000, 32767]))
def test_distances(down, across, layers, components, data, seed, means, size):
    bench, rng, cells = Bench(), np.random.default_rng(seed), data.draw(planes(largest=70, layers=layers))
    gains = rng.integers(1, 9, components)
    whitening = np.vstack([32767 // gains, gains, rng.integers(-size, size + 1, (components + means, components))])
    distances = bench.program.distances(bench.given(cells), down, across, whitening)
    assert_equal(bench.result(distances), naive.distances(cells, down, across, whitening))


@pytest.mark.parametrize("operators", [SQUARE_OPERATORS.reshape(15, 16), LINE_OPERATORS])
def test_operators_are_zero_sum_and_orthogonal(operators):
    with_sum = np.vstack([np.ones(operators.shape[1]), operators])
    assert set(operators.flat) == {-1, 1}
    assert_equal(with_sum @ with_sum.T, len(with_sum) * np.eye(len(with_sum)))


@given(planes(), st.integers(-2047, 2047), st.integers(0, 5000))
def test_centring(cells, usual, widest):
    bench = Bench()
    levels = bench.program.new(Plane(1, 1))
    bench.program.centre(plane := bench.given(cells), np.array([[usual, widest]]), levels)
    centred, level = naive.centre(cells[0], usual, widest)
    assert_equal(bench.result(plane), centred)
    assert_equal(bench.result(levels), level)


@given(planes(0, 32767), seeds, st.integers(1, 32767), st.integers(0, 32767))
def test_blanking_and_reading_channels(cells, seed, floor, span_q6):
    bench, rng = Bench(np.zeros((700, 700), np.uint8)), np.random.default_rng(seed)
    program, corners = bench.program, np.sort(rng.integers(-50, 700, (3, 2, 2)), axis=1).reshape(3, 4)
    fine = bench.given(cells, left=-6, top=-6, width=29, height=29, step_x=4, step_y=4)
    coarse = program.zone_sums(fine, 7, 7)
    rectangles, readings = program.new(Plane(3, 4)), program.new(Plane(2, READING_SIZE))
    program.exclude(rectangles, corners)
    maps, expected = [], []
    for i, (plane, values) in enumerate([(fine, cells[0]), (coarse, naive.zone_sums(cells[0], 7, 7))]):
        settings = [floor, span_q6 >> 8 * i]
        program.blank(plane, rectangles, BLANK)
        program.read_channel(plane, np.array([settings]), readings.part(i), 4 - 3 * i)
        maps.append(naive.blank(values, plane, corners))
        expected.append(naive.read_channel(maps[i], plane, *settings, 4 - 3 * i))
    program.locate(fine, readings)
    assert_equal(bench.result(fine), maps[0])
    assert_equal(bench.result(readings), expected)
    assert_equal(bench.result(program.report)[..., 1:], naive.locate(maps[0], fine, np.array(expected)))


@given(planes(0, 400), st.integers(0, 3), st.integers(0, 1500), seeds)
def test_finding_an_edge(cells, side, deepest_px, seed):
    bench, rng = Bench(), np.random.default_rng(seed)
    inward = (cells[0], cells[0, ::-1], cells[0].T, cells[0].T[::-1])[side]
    for along, depth in enumerate(np.linspace(*rng.integers(len(inward) // 3, size=2), inward.shape[1])):
        inward[: int(depth), along] = 5000
    edge, rectangles = [side, 50, deepest_px, 24], bench.program.new(Plane(4, 4))
    bench.program.find_edge(bench.given(cells), np.array(edge), rectangles, 0)
    assert_equal(bench.result(rectangles), naive.find_edge(cells[0], *edge))


@given(seeds, st.sampled_from([7, 9]), st.sampled_from([60, 200, 900]))
def test_blindness(seed, size, spread):
    rng = np.random.default_rng(seed)
    for _ in range(10):
        bench = Bench()
        statistics_means = rng.integers(-900, 1500) + rng.integers(-99, 99, (3, size))
        statistics = (
            statistics_means[0] + rng.integers(-spread, spread, size) - rng.integers(spread) * (np.arange(size) > 0)
        )
        readings = 2 ** rng.choice([0, 0, 1, 2, 4, 5, 7, 8], (2, READING_SIZE))
        bench.program.blindness(bench.given(statistics[None, None]), statistics_means, bench.given(readings[None]))
        assert bench.result(bench.program.report)[0, 0, 0] == naive.blindness(statistics, statistics_means, readings)
