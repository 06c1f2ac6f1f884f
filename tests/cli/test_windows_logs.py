"""Windows's messages, which need no Windows to be read."""

import pytest

IMPORT = "ImportError: DLL load failed while importing _core: "


@pytest.mark.parametrize(
    "line, cause",
    [
        (
            'OSError: [WinError 126] Das angegebene Modul wurde nicht gefunden. Error loading "C:\\\\a.dll"',
            "dll-missing",
        ),
        ("OSError: [WinError 127] La procédure spécifiée est introuvable", "dll-export-missing"),
        ("OSError: [WinError 193] %1 is not a valid Win32 application", "dll-not-for-this-machine"),
        ("OSError: cannot load library 'a.dll': error 0x7e", "dll-missing"),
        (IMPORT + "找不到指定的模块。", "import-dll-failed"),
        (IMPORT + "An Application Control policy has blocked this file.", "dll-blocked"),
        (IMPORT + "The filename or extension is too long.", "dll-path-too-long"),
        (
            "ImportError: Module use of python311.dll conflicts with this version of Python.",
            "dll-of-other-python",
        ),
        ("Process finished with exit code -1073741515 (0xC0000135)", "program-lacks-dll"),
        ("RuntimeError: Library cublas64_12.dll is not found or cannot be loaded", "named-dll-missing"),
        ("nvrtc: error: failed to open nvrtc-builtins64_129.dll.", "nvrtc-builtins-dll-missing"),
        ("Could not locate zlibwapi.dll. Please make sure it is in your library path!", "zlibwapi-missing"),
    ],
)
def test_a_message(lab, line, cause):
    answer = lab.ask("explain", lab.write("job.log", f"{line}\r\n".encode("utf-16")))
    assert answer.status == 1 and answer.cause(f"log-{cause}") and "LD_LIBRARY_PATH" not in repr(answer)
