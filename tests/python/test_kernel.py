"""The Lua kernel, and Rille's displays in a Python notebook, through Jupyter's own machinery."""

import base64
import os
import pathlib
import subprocess
import sys

import jupyter_kernel_test
import nbclient
import nbformat
import pytest

EXAMPLES = pathlib.Path(__file__).parents[2] / "scripts/examples/notebooks"


@pytest.fixture(scope="module", autouse=True)
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("jupyter")
    subprocess.run([sys.executable, "-m", "rille.kernel", "install", "--prefix", prefix], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(prefix / "share/jupyter"))
        for name in ("JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
            patch.setenv(name, str(prefix))
        yield


class TestLuaKernel(jupyter_kernel_test.KernelTests):
    kernel_name = "rille"
    language_name = "lua"
    file_extension = ".lua"
    code_hello_world = 'io.write("hello, ", "world\\n")'
    code_stderr = 'warn "oops"'
    code_generate_error = "rille.zeros(-1)"
    code_inspect_sample = "rille.linspace"
    complete_code_samples = ["1", "x = 2", "?plot"]
    incomplete_code_samples = ["for k = 1, 2 do", "1 +"]
    invalid_code_samples = ["x = = 1"]
    completion_samples = [
        {"text": "rille.linsp", "matches": {"linspace"}},
        {"text": "rille.sum(a, { kee", "matches": {"keepdims = "}},
    ]
    code_execute_result = [{"code": "local kept = 6\nkept * 7", "result": "42"}]
    code_display_data = [{"code": "rille.plot.line { 1, 2 }:show()", "mime": "image/png"}]

    def outputs(self, code):
        self.flush_channels()
        return [message["content"] for message in self.execute_helper(code)[1]]

    def test_locals_last_and_help_is_there(self):
        self.outputs("local lasting = 5")
        assert self.outputs("lasting + 1")[0]["data"] == {"text/plain": "6"}
        assert "evenly spaced" in "".join(part["text"] for part in self.outputs("?linspace"))
        assert "x ^ 2" in self.outputs("2 ** 3")[0]["evalue"]

    def test_a_figure_is_a_picture(self):
        assert base64.b64decode(self.outputs("rille.plot.line { 1, 2 }")[0]["data"]["image/png"])[:4] == b"\x89PNG"

    def test_a_table_keeps_text_as_text(self):
        page = self.outputs('{ ["<b>"] = { "<script>", "&" }, x = rille.arange(2) }')[0]["data"]["text/html"]
        assert "&lt;script&gt;" in page and "&lt;b&gt;" in page and "<script" not in page and "<th>2</th>" in page

    def test_a_slow_loop_has_a_bar_that_goes_away(self):
        parts = self.outputs('for _ in rille.progress(8, "<a>") do os.execute "sleep 0.15" end')
        assert "<progress" in parts[0]["data"]["text/html"] and "&lt;a&gt;" in parts[0]["data"]["text/html"]
        assert parts[-1]["data"]["text/html"] == ""

    def test_an_interrupt_keeps_the_variables(self):
        self.flush_channels()
        self.kc.execute("local a = rille.ones(3) print 'on' while true do end")
        while self.kc.get_iopub_msg(timeout=30)["msg_type"] != "stream":
            pass
        self.km.interrupt_kernel()
        assert self.kc.get_shell_msg(timeout=30)["content"]["evalue"] == "interrupted"
        while self.kc.get_iopub_msg(timeout=30)["content"].get("execution_state") != "idle":
            pass
        assert self.outputs("a:sum()")[0]["data"]["text/plain"] == "3.0"


@pytest.mark.parametrize("name", ["lua", "python"])
def test_the_example_notebook_runs(name):
    notebook = nbformat.read(EXAMPLES / f"{name}.ipynb", 4)
    nbclient.NotebookClient(notebook, timeout=120, resources={"metadata": {"path": os.getcwd()}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert {"image/png", "text/html"} <= {kind for output in outputs for kind in output.get("data", {})}
    assert not [output for output in outputs if output.get("name") == "stderr"]
