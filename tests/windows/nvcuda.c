/* A driver for CUDA 12.8 with one GPU, as far as the probe asks. */
#include <stdio.h>
#include <stdlib.h>

enum { MAJOR_ATTRIBUTE = 75 };

int cuDriverGetVersion(int *version)
{
    *version = 12080;
    return 0;
}

int cuInit(unsigned flags)
{
    if (getenv("DRIVER_CRASHES"))
        __builtin_trap();
    return (int)flags;
}

int cuDeviceGetCount(int *count)
{
    *count = 1;
    return 0;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device)
{
    (void)snprintf(name, (size_t)size, "NVIDIA GeForce RTX 5090");
    return device;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = attribute == MAJOR_ATTRIBUTE ? 12 : 0;
    return device;
}
