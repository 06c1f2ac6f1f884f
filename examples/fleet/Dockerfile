# The image is not built unless its kernels will link in it, and launch on the fleet's GPU and driver.
ARG BASE=python:3.12-slim
FROM $BASE
COPY dist/symcheck-*manylinux*.whl /tmp/
RUN pip install --no-cache-dir /tmp/symcheck-*.whl nvidia-cutlass-dsl apache-tvm-ffi
COPY kernels /app/kernels
RUN symcheck doctor --driver 580.95.05 \
    && symcheck /app/kernels/add_one.o --arch sm_90 --driver 580.95.05
