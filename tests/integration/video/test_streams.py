"""HLS, TLS, and streams whose video stops."""

import io
import itertools
import shutil
import subprocess
import time
from fractions import Fraction

import pytest

from otd.video import Frame, ReadOptions, VideoError, demuxing, find_source, sources, streams
from tests.support.http_server import serve
from tests.support.recordings import create_tone
from tests.support.sources import av, create_ramp, get_levels, read_source

SEGMENT_COUNT = 8


@pytest.fixture(autouse=True)
def connect_directly(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(sources, "MIN_RETRY_SECONDS", 0.01)


@pytest.fixture(scope="module")
def segments(tmp_path_factory):
    """One second each, by URL path."""
    directory = tmp_path_factory.mktemp("hls")
    with av.open(str(directory / "a.m3u8"), "w", container_options={"hls_time": "1"}) as container:
        options = {"g": "25", "bf": "0", "sc_threshold": "0", "qp": "1"}
        stream = container.add_stream("libx264", 25, options, width=64, height=48)
        for image in create_ramp(25 * SEGMENT_COUNT):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode(None))
    return {f"/{path.name}": path.read_bytes() for path in directory.glob("*.ts")}


def create_playlist(segment_count, is_finished=False):
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", "#EXT-X-MEDIA-SEQUENCE:0"]
    lines += [f"#EXTINF:1,\na{index}.ts" for index in range(segment_count)]
    return "\n".join([*lines, "#EXT-X-ENDLIST" * is_finished, ""]).encode()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl command")
    directory = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2"
    command += " -subj /CN=camera -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)
    return directory / "cert.pem"


@pytest.fixture(params=["http", "https"])
def transport(request, certificate):
    """The scheme, and the server's certificate or None."""
    return request.param, certificate if request.param == "https" else None


def test_live_hls_reconnects_without_repeating_frames(segments, transport):
    scheme, certificate = transport
    playlists, later = itertools.repeat(create_playlist(3)), create_playlist(6)

    def respond(path):
        nonlocal playlists
        if path == "/a2.ts" and not requested_paths.count(path):
            outage = [503] * 3 + [create_playlist(4)] * 2
            playlists = itertools.chain(outage, itertools.repeat(later))
        requested_paths.append(path)
        return segments.get(path) or next(playlists)

    requested_paths = []
    with serve(respond, certificate) as host:
        source = find_source(
            f"{scheme}://{host}/a.m3u8", ReadOptions(ca_file=certificate, reconnect_timeout=60)
        )
        items = list(itertools.islice(source, 130))
    frames = [item for item in items if isinstance(item, Frame)]
    assert (source.is_live, source.fps, requested_paths.count("/a2.ts")) == (True, 25, 2)
    assert [item.interrupted for item in items if item not in frames] == [True, False]
    assert [frame.number for frame in frames] == list(range(1, 129))
    assert get_levels(frames) == pytest.approx(range(20, 148), abs=2)


def test_live_hls_that_ends_is_not_replayed(segments):
    playlists = itertools.chain([create_playlist(3)], itertools.repeat(create_playlist(4, True)))
    with serve(lambda path: segments.get(path) or next(playlists)) as host:
        frames, warnings = read_source(f"http://{host}/a.m3u8", reconnect_timeout=0.3)
    assert (len(frames), warnings[-1].lost) == (100, True)


def test_missing_hls_segment_is_reported(segments, transport):
    scheme, certificate = transport
    files = segments | {"/a.m3u8": create_playlist(SEGMENT_COUNT, True), "/a6.ts": 404}
    with serve(files.get, certificate) as host:
        frames, (warning,) = read_source(f"{scheme}://{host}/a.m3u8", ca_file=certificate)
    assert warning.lost
    assert "-175 " in warning.text
    assert [frame.number for frame in frames[-25:]] == list(range(176, 201))


@pytest.fixture
def tls_host(segments, certificate):
    files = segments | {"/a.m3u8": create_playlist(1, True), "/moved/b.m3u8": "/a.m3u8"}
    with serve(lambda path: files.get(path, 404), certificate) as host:
        yield host


@pytest.mark.parametrize("path", ["a0.ts", "a.m3u8", "moved/b.m3u8"])
@pytest.mark.parametrize("trust", ["system", "ca_file", "insecure"])
def test_trusted_certificate_is_accepted(tls_host, certificate, monkeypatch, path, trust):
    if trust == "system":
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    options = {"ca_file": {"ca_file": certificate}, "insecure": {"insecure": True}}.get(trust, {})
    frames, warnings = read_source(f"https://{tls_host}/{path}", **options)
    assert (len(frames), warnings) == (25, [])


def test_encrypted_hls_is_read_over_tls(segments, certificate):
    command = ["openssl", "aes-128-cbc", "-K", "11" * 16, "-iv", "00" * 16]
    segment = subprocess.check_output(command, input=segments["/a0.ts"])
    tag = b'#EXT-X-KEY:METHOD=AES-128,URI="key"\n#EXTINF'
    playlist = create_playlist(1, True).replace(b"#EXTINF", tag)
    with serve(
        {"/a.m3u8": playlist, "/key": b"\x11" * 16, "/a0.ts": segment}.get, certificate
    ) as host:
        frames, warnings = read_source(f"https://{host}/a.m3u8", ca_file=certificate)
    assert (len(frames), warnings) == (25, [])


@pytest.mark.parametrize("url", ["https://{}/a0.ts", "https://{}/a.m3u8", "rtsps://{}/live"])
def test_untrusted_certificate_is_rejected_with_its_cause(tls_host, certificate, url):
    with pytest.raises(VideoError, match=r"verification failed \(self.signed.*--ca-file"):
        read_source(url.format(tls_host))
    with pytest.raises(VideoError, match=r"verification failed \(Hostname mismatch"):
        read_source(url.format(tls_host.replace("127.0.0.1", "localhost")), ca_file=certificate)


@pytest.mark.parametrize("url", ["https://{}/absent.m3u8", "rtsps://{}/live"])
def test_other_errors_do_not_mention_the_certificate(tls_host, certificate, url):
    for options in ({"ca_file": certificate}, {"insecure": True}):
        with pytest.raises(VideoError, match="404 Not Found"):
            read_source(url.format(tls_host), **options)


@pytest.mark.parametrize("name", ["absent.pem", "text.pem"])
def test_invalid_ca_file_is_rejected(tmp_path, name):
    (tmp_path / "text.pem").write_text("not a certificate")
    with pytest.raises(VideoError, match=f"{name}: cannot be loaded as PEM certificates"):
        find_source("https://127.0.0.1/a.ts", ReadOptions(ca_file=tmp_path / name))


def generate_stream_whose_video_stops(delay):
    """Yield MPEG-TS with 50 video frames, and audio without end."""
    buffer = io.BytesIO()
    options = {"max_interleave_delta": "1", "flush_packets": "1"}
    with av.open(buffer, "w", "mpegts", container_options=options) as container:
        video = container.add_stream("libx264", 25, {"tune": "zerolatency"}, width=64, height=48)
        audio = container.add_stream("aac", 8000, layout="mono")
        for index in itertools.count():
            if index < 50:
                frame = av.VideoFrame.from_ndarray(create_ramp(1)[0], "bgr24")
                frame.pts, frame.time_base = index, Fraction(1, 25)
                container.mux(video.encode(frame))
            container.mux(audio.encode(create_tone(index / 25)))
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
            time.sleep(delay)


def test_stream_reconnects_when_only_audio_arrives(monkeypatch):
    monkeypatch.setattr(streams, "READ_TIMEOUT_SECONDS", 3)
    with serve(lambda _: generate_stream_whose_video_stops(0.001)) as host:
        items = list(
            itertools.islice(find_source(f"http://{host}/", ReadOptions(packets=True)), 60)
        )
    warnings = [item for item in items if not isinstance(item, Frame)]
    assert [warning.interrupted for warning in warnings] == [True, False]


def test_audio_without_video_is_not_accumulated(tmp_path, monkeypatch):
    monkeypatch.setattr(demuxing, "MAX_BUFFERED_AUDIO_PACKETS", 20)
    chunks = itertools.islice(generate_stream_whose_video_stops(0), 1000)
    (tmp_path / "a.ts").write_bytes(b"".join(chunks))
    frames, _ = read_source(tmp_path / "a.ts", packets=True)
    assert 20 <= sum(packet.is_audio for frame in frames for packet in frame.packets) < 50
