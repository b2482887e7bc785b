lib_sources += files(
  'arch_setting.c', 'edit.c', 'gpu_code.c', 'part.c', 'plan.c', 'switches.c', 'target_gpu.c', 'variables.c',
  'package_check.c', 'wheel.c',
  'steps/archs.c', 'steps/cache.c', 'steps/carry.c', 'steps/compiler.c', 'steps/given_archs.c', 'steps/installer.c',
  'steps/jetson.c', 'steps/jobs.c', 'steps/machine.c', 'steps/nccl.c', 'steps/package_archs.c', 'steps/package_cuda.c',
  'steps/package_jobs.c', 'steps/packages.c', 'steps/python.c', 'steps/rocm.c', 'steps/toolkit.c', 'steps/tree.c')
