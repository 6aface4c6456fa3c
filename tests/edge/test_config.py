from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towerwatch.cli.options import console_config
from towerwatch.config import SiteFile, load_console
from towerwatch.errors import InputError

SITE = """
site = "north"
broker = "mqtt://127.0.0.1:1884"
camera = { source = 0, fps = 15 }
eeg = "lsl:spare"
models.eyes = "models/eyes.tflite"

[consoles.a]
eeg = "lsl:headset-a"

[consoles.b]
camera = "clip.avi"
eeg = false
policy.sleep_s = 4
"""


@pytest.fixture
def written(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "site.toml"
        path.write_bytes(text.encode(encoding))
        return path

    return write


def test_a_console_is_the_shared_settings_under_its_own(written, tmp_path):
    first, second = (load_console(written(SITE), name) for name in "ab")
    assert (first.console, first.camera.source, first.eeg.source) == ("a", "0", "lsl:headset-a")
    assert (second.camera.path, second.camera.fps, second.eeg) == (tmp_path / "clip.avi", 15, None)
    assert (first.policy.sleep_s, second.policy.sleep_s) == (3, 4)
    assert second.models.eyes == tmp_path / "models/eyes.tflite"


def test_the_command_line_wins_and_its_paths_count_from_here(written):
    settings = ["policy.sleep_s=5", "site = south", "mains_hz='60'"]
    config = console_config(config=written(SITE), console="b", camera="mine.avi", settings=settings)
    assert (config.policy.sleep_s, config.site, config.mains_hz) == (5, "south", 60)
    assert config.camera.path == Path.cwd() / "mine.avi"


def test_a_file_saved_by_notepad_reads_the_same(written):
    plain = load_console(written(SITE), "b")
    assert load_console(written(SITE.replace("\n", "\r\n"), "utf-8-sig"), "b") == plain


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[policy]\nsleep = 3", "unknown key 'policy.sleep'; did you mean 'policy.sleep_s'"),
        ("[Camera]\nsource = 0", "did you mean 'camera'"),
        ("[camera]\nsorce = 0", "did you mean 'camera.source'"),
        ("policy.sleep_s = 1", "microsleep_s must not exceed sleep_s"),
        ("policy.sleep_s = nan", "policy.sleep_s"),
        ("policy.perclos_threshold = 15", "less than 1"),
        ("console = 'a/#'", "console: use 1 to 64"),
        ("camera = ", "not valid TOML"),
        ("[consoles.a]\n[consoles.a]", "line 2"),
        ("[consoles.a]\n[consoles.b]", "give --console one of: a, b"),
        ("consoles = ['a']", r"\[consoles.ID\]"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="nested"),
        pytest.param("#" * 2_000_000, "over 1 MB", id="huge"),
        ("", "is empty"),
        ("policy.sleep_s = 5000", "milliseconds, write 5"),
        ("state_dir = '~no-such-user/x'", "nobody's home"),
        ('state_dir = "a\\u0000b"', "NUL"),
        ("[supervisor]\nurl = 'mqtt://localhost'", "takes only cert_file"),
        pytest.param("mains_hz = " + "7" * 5000, "too long", id="digits"),
        pytest.param("camera = 0x" + "f" * 5000, "too long", id="hexadecimal"),
        pytest.param("k." * 100_000 + "k = 1", "over 16 parts", id="dotted"),
        pytest.param("[" + '\'k\' . "\\"" .' * 50_000 + "k]", "over 16 parts", id="quoted"),
        pytest.param("policy = " + "{a.b.c.d = " * 200 + "1" + "}" * 200, "nested over", id="inline"),
        pytest.param("".join(f"k{n} = 1\n" for n in range(5000)), "over 500 settings", id="wide"),
        pytest.param("".join(f"[consoles.c{n}]\n" for n in range(5000)), "over 2000 consoles", id="many"),
    ],
)
def test_a_bad_config_names_its_cause(written, text, words):
    with pytest.raises(InputError, match=words):
        load_console(written(text))


TLS = "[broker]\nurl = 'mqtts://localhost'\n"


def test_one_line_gives_every_console_and_the_supervisor_their_own_files(written, tmp_path):
    site = SiteFile(written(TLS + "cert_file = '{console}.pem'\n[consoles.a]\n[consoles.b]"))
    chosen = (site.console("b"), site.console("b", as_supervisor=True), site.whole_site({}))
    assert [config.broker.cert_file.stem for config in chosen] == ["b", "supervisor", "supervisor"]


def test_the_supervisor_has_a_login_of_their_own(written):
    text = TLS + "key_credential = 'broker-key'\n[consoles.a]\nbroker.cert_file = 'a.pem'\n"
    with pytest.raises(InputError, match=r"add \[supervisor\]"):
        SiteFile(written(text)).whole_site({})
    site = SiteFile(written(text + "[supervisor]\ncert_file = 'desk.pem'\nkey_file = 'desk.key'"))
    assert site.whole_site({}).broker.key_file.name == "desk.key"
    assert site.console("a").broker.cert_file.name == "a.pem"


def test_other_encodings_are_refused_by_name(written):
    with pytest.raises(InputError, match="save it as UTF-8"):
        load_console(written(SITE, "utf-16"))


KEYS = st.sampled_from(
    ["camera", "eeg", "broker", "policy", "policy.gap_s", "camera.fps", "site", "models.eyes"]
)


@given(
    st.lists(st.tuples(KEYS, st.sampled_from(["1", "true", "false", "[]", "{}", "''", "sim"]) | st.text()))
)
def test_any_setting_is_taken_or_refused_cleanly(assignments):
    try:
        config = console_config(settings=[f"{key}={value}" for key, value in assignments])
    except InputError as error:
        assert str(error).startswith("settings: ")
    else:
        assert len(config.sha256) == 64
