"""Events from generated video at the default settings: persistence, not size, makes an object."""

import numpy as np
import pytest

import otd
from otd.evaluation import scenes
from tests.support.commands import detect_json_events, get_spans
from tests.support.media_files import write_image, write_video

cv2 = pytest.importorskip("cv2")

SIZE = WIDTH, HEIGHT = 352, 240


class Scene:
    """A background image, a noisy sensor, and textures for objects."""

    def __init__(self, kind, seed):
        self.rng = np.random.default_rng(seed)
        self.background = scenes.create_background(kind, SIZE, seed).astype(np.float32)
        self._sensor = scenes.Sensor(self.background.shape, self.rng)

    def create_sprite(self, width, height, colour):
        return np.float32(colour) + 15 * scenes.create_texture((width, height), 3, self.rng)

    def render_frame(self, *objects, background=None):
        """Each object is (sprite, x, y). Later ones occlude earlier ones."""
        image = (self.background if background is None else background).copy()
        for each in objects:
            scenes.paste(image, *each)
        return self._sensor.record(image)

    def render_streaks(self, is_visible, brightness, length):
        """300 frames of infrared night, with a blurred streak where `is_visible(index)`."""
        night = np.repeat(self.background.mean(2, keepdims=True), 3, 2) * 0.4
        for index in range(300):
            start = self.rng.integers((40, 20), (WIDTH - 40, HEIGHT - 20))
            end = start + self.rng.integers((-length, 8), length)
            streak = np.zeros((HEIGHT, WIDTH), np.float32)
            if is_visible(index):
                cv2.line(streak, start.tolist(), end.tolist(), brightness, 6)
                streak = cv2.GaussianBlur(streak, (0, 0), 2)
            yield self.render_frame(background=night + streak[..., None])


@pytest.fixture(params=enumerate(["street", "gravel", "hills"]), ids=lambda param: param[1])
def scene(request):
    seed, kind = request.param
    return Scene(kind, seed)


def find_events(frames, fps=25, **options):
    detector, messages = otd.EventDetector(**options), []
    for index, frame in enumerate(frames):
        messages += detector.process_frame(frame, index / fps)
    return [message.event for message in messages + detector.close() if message.type == "end"]


def test_insects_that_show_for_three_frames_are_no_events(scene):
    assert find_events(scene.render_streaks(lambda t: t >= 60 and t % 60 < 3, 160, 60)) == []


@pytest.mark.slow
def test_drizzle_is_no_event(scene):
    assert find_events(scene.render_streaks(lambda _: scene.rng.random() < 1 / 3, 45, 30)) == []


def test_small_animal_in_1080p_is_an_event_from_its_first_frame(scene):
    background = np.uint8(cv2.resize(scene.background, (1920, 1080)))
    level = 255 * (background[500:514, 600:860].mean() < 128)

    def render_frame(index):
        frame = background.copy()
        if index >= 40:
            frame[500:514, 600 + 2 * index : 614 + 2 * index] = level
        return frame

    [event] = find_events(map(render_frame, range(80)))
    assert (event.first_frame, event.last_frame) == (41, 80)


def test_figure_in_front_of_a_parked_car_is_counted_at_each_crossing(scene):
    car = scene.create_sprite(160, 80, (170, 70, 30))
    figure = scene.create_sprite(16, 44, (85, 185, 225))

    def render_frame(t):
        pacing = 224 - abs(3 * (t - 165) % 240 - 120)
        x = 3 * t - 391 if t < 165 else pacing if t < 365 else 3 * t - 871
        return scene.render_frame((car, min(5 * t - 310, 90), 100), (figure, x, 120))

    gate = otd.Line("gate", (170, 0), (170, HEIGHT))
    events = find_events(map(render_frame, range(450)), lines=[gate])
    crossings = [event for event in events if event.start > 5]
    assert [event.direction for event in crossings] == ["right", "left"] * 2 + ["right"]
    assert len({event.track for event in crossings}) == 1


@pytest.mark.slow
@pytest.mark.parametrize("fps", [25, 60, 120])
def test_slow_figure_is_counted_once_at_any_frame_rate(scene, fps):
    figure = scene.create_sprite(24, 48, (25, 35, 185))
    frames = (
        scene.render_frame(*[(figure, 12 * t // fps - 16, 40)] * (t >= fps))[:120, :160]
        for t in range(7 * fps)
    )
    assert len(find_events(frames, fps, lines=[otd.Line("gate", (40, 0), (40, 120))])) == 1


def test_crossing_while_the_track_is_tentative_is_counted():
    scene = Scene("gravel", 0)
    sprite = scene.create_sprite(24, 24, (25, 35, 185))
    frames = (scene.render_frame(*[(sprite, 8 * t - 200, 90)] * (t >= 30)) for t in range(45))
    [event] = find_events(frames, lines=[otd.Line("gate", (60, 0), (60, HEIGHT))])
    assert event.direction == "right"


@pytest.mark.slow
def test_object_in_one_frame_is_an_event_in_stills_and_in_a_time_lapse(tmp_path):
    scene = Scene("gravel", 0)
    sprite = scene.create_sprite(40, 30, (25, 35, 185))
    frames = [scene.render_frame(*[(sprite, 150, 90)] * (index == 7)) for index in range(12)]
    for index, frame in enumerate(frames):
        write_image(tmp_path / "stills" / f"{index:03}.png", frame)
    assert get_spans(detect_json_events(tmp_path / "stills")) == [(8, 8)]
    assert get_spans(detect_json_events(write_video(tmp_path / "slow.mkv", frames, fps=1))) == [
        (8, 8)
    ]
    video = write_video(tmp_path / "fast.mkv", frames)
    assert get_spans(detect_json_events(video)) == []
    assert get_spans(detect_json_events(video, "--fps", "0.1")) == [(8, 8)]
