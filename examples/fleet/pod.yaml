# An init container fails, with the cause in its log and its termination message, before the server starts.
apiVersion: v1
kind: Pod
metadata:
  name: kernel-server
spec:
  initContainers:
    - name: symcheck
      image: kernel-server
      command: [symcheck, /app/kernels/add_one.o, --probe]
      terminationMessagePolicy: FallbackToLogsOnError
      resources:
        limits:
          nvidia.com/gpu: 1
    # It runs a kernel with each framework of the image, on this node's GPU.
    - name: symcheck-trials
      image: kernel-server
      command: [symcheck, doctor, --try]
      terminationMessagePolicy: FallbackToLogsOnError
      resources:
        limits:
          nvidia.com/gpu: 1
  containers:
    - name: server
      image: kernel-server
      resources:
        limits:
          nvidia.com/gpu: 1
