local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"

local source = [[
// __global__ void old(int a) {}
__global__ void __launch_bounds__(256) step(float *__restrict__ y, const float *x,
                                            double a, int64_t n) {
  const int64_t i = blockIdx.x * (int64_t)blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
extern "C" __global__ void reverse(int *a) {
  extern __shared__ int kept[];
  kept[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  a[threadIdx.x] = kept[blockDim.x - 1 - threadIdx.x];
}]]

on_each_device("a user's kernel", function(device)
  local step = rille.kernel(source, { name = "step" })
  local function floats(count) return rille.arange(count, { dtype = "float32" }) end

  it("has its arguments checked against its declaration", function()
    expect.failure("(step, reverse)", rille.kernel, source)
    expect.failure(
      "'x' points to float32, but the array is float64",
      step,
      floats(1),
      rille.ones(1),
      1,
      1
    )
    expect.failure(
      "'n' must be a number that its C type holds, not 1.5",
      step,
      floats(1),
      floats(1),
      1,
      1.5
    )
    expect.failure("takes 4 arguments, not 1", step, floats(1))
    expect.failure("view with gaps", step, floats(4):flip(), floats(4), 1, 4)
  end)

  if device == "cpu" then
    it("needs a GPU", function() expect.failure("on a GPU", step, floats(1), floats(1), 1, 1) end)
    return
  end

  it("runs on arrays", function()
    local y, a = floats(1000), rille.arange(5, { dtype = "int32" })
    step(y, floats(1000), 2, 1000)
    local shared = os.getenv "RILLE_TEST_SMALL_GPU" and 20 or 60000 -- more than needs asking for
    rille.kernel(source, { name = "reverse" })(a, { grid = 1, block = 5, shared = shared })
    expect.equal({ 3 * floats(1000), { 5, 4, 3, 2, 1 } }, { y, a })
  end)

  it(
    "reports the line that does not compile",
    function()
      expect.failure(
        'kernel.cu(2): error: identifier "b"',
        rille.kernel "__global__ void k(float *a) {\n *a = b; }",
        floats(1)
      )
    end
  )

  it("can lose the GPU, and leaves the prompt and CPU arrays alive #fatal", function()
    local input = files.write(
      "fatal.txt",
      [[
      kept = rille.arange(3, {device = "cpu"})
      rille.kernel("__global__ void k(double *a) { a[1LL << 40] = 1; }")(rille.ones(1))
      rille.ones(2):sum()
      rille.use "cpu";
      (kept + rille.ones(3)):sum()]]
    )
    assert.matches(
      "cuda:0 is lost.*\n9%.0\n$",
      (files.run(files.program .. " --device cuda < " .. files.quote(input)))
    )
  end)
end)
