// Launches that the GPU refuses, one for each argument. With a second argument it ignores the error.
#include <cstdio>
#include <cstring>

__global__ void plain(float *out)
{
    *out = 1;
}

__global__ void __launch_bounds__(128) bounded(float *out)
{
    *out = 1;
}

__global__ void __cluster_dims__(2, 1, 1) clustered(float *out)
{
    *out = 1;
}

__global__ void hungry(float *out)
{
    float values[200];
#pragma unroll
    for (int i = 0; i < 200; i++)
        values[i] = static_cast<volatile float *>(out)[i];
#pragma unroll
    for (int i = 0; i < 200; i++)
        static_cast<volatile float *>(out)[i] = values[199 - i];
}

int main(int count, char **words)
{
    const char *kind = count > 1 ? words[1] : "";
    float *out;
    cudaMalloc(&out, 4096);
    if (!strcmp(kind, "block"))
        plain<<<1, 2048>>>(out);
    else if (!strcmp(kind, "empty"))
        plain<<<0, 32>>>(out);
    else if (!strcmp(kind, "grid"))
        plain<<<dim3(1, 70000), 32>>>(out);
    else if (!strcmp(kind, "shared"))
        plain<<<1, 32, 100 << 10>>>(out);
    else if (!strcmp(kind, "bounds"))
        bounded<<<1, 256>>>(out);
    else if (!strcmp(kind, "cluster"))
        clustered<<<3, 32>>>(out);
    else if (!strcmp(kind, "registers"))
        hungry<<<1, 1024>>>(out);
    else
        for (int i = strcmp(kind, "many") ? 1 : 500000; i > 0; i--)
            plain<<<1, 32>>>(out);
    cudaError_t error = cudaGetLastError();
    error = error ? error : cudaDeviceSynchronize();
    if (!error || count > 2)
        return 0;
    fprintf(stderr, "the job has failed with %d\n", error);
    return 1;
}
