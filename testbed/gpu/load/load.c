// gpu-load PERCENT MEBIBYTES keeps the first visible GPU busy for that share of the time, and
// holds that much of its memory. It prints "ready" once a kernel has run, and ends when its
// standard input does. It needs only the driver, which compiles the kernel.
#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

// The period is well below the driver's sampling period, so that every sample sees the same share.
enum { PERIOD_MS = 40 };

// spin(n) returns after n nanoseconds.
static const char ptx[] =
	".version 6.0\n"
	".target sm_50\n"
	".address_size 64\n"
	".visible .entry spin(.param .u64 nanoseconds) {\n"
	"  .reg .u64 %end, %now;\n"
	"  .reg .pred %early;\n"
	"  ld.param.u64 %end, [nanoseconds];\n"
	"  mov.u64 %now, %globaltimer;\n"
	"  add.u64 %end, %end, %now;\n"
	"again:\n"
	"  mov.u64 %now, %globaltimer;\n"
	"  setp.lt.u64 %early, %now, %end;\n"
	"  @%early bra again;\n"
	"  ret;\n"
	"}\n";

static void *cuda;

static void *find(const char *name) {
	void *function = cuda ? dlsym(cuda, name) : NULL;
	if (!function) fprintf(stderr, "gpu-load: %s\n", dlerror()), exit(1);
	return function;
}

// CALL(name, (parameter types), arguments...) calls the driver API, and exits if that fails.
#define CALL(name, types, ...) do { \
	int code = ((int (*) types)find(#name))(__VA_ARGS__); \
	if (code) fprintf(stderr, "gpu-load: " #name ": CUDA error %d\n", code), exit(1); \
} while (0)

int main(int argc, char **argv) {
	int percent = argc == 3 ? atoi(argv[1]) : 0, mebibytes = argc == 3 ? atoi(argv[2]) : 0;
	if (percent < 1 || percent > 100 || mebibytes < 1) return fputs("usage: gpu-load PERCENT MEBIBYTES\n", stderr), 2;

	int device;
	void *context, *module, *spin;
	unsigned long long memory, nanoseconds = PERIOD_MS * 10000ULL * percent;
	void *parameters[] = {&nanoseconds};
	cuda = dlopen("libcuda.so.1", RTLD_NOW);
	CALL(cuInit, (unsigned), 0);
	CALL(cuDeviceGet, (int *, int), &device, 0);
	CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, device);
	CALL(cuCtxSetCurrent, (void *), context);
	CALL(cuMemAlloc_v2, (unsigned long long *, size_t), &memory, (size_t)mebibytes << 20);
	CALL(cuModuleLoadData, (void **, const void *), &module, ptx);
	CALL(cuModuleGetFunction, (void **, void *, const char *), &spin, module, "spin");

	struct pollfd input = {.fd = 0, .events = POLLIN};
	int announced = 0;
	do {
		CALL(cuLaunchKernel, (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **),
			spin, 16, 1, 1, 128, 1, 1, 0, NULL, parameters, NULL);
		CALL(cuCtxSynchronize, (void));
		if (!announced) announced = 1, puts("ready"), fflush(stdout);
	} while (poll(&input, 1, PERIOD_MS * (100 - percent) / 100) == 0);
	return 0;
}
