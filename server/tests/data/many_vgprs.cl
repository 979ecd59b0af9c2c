// Kernels that need over 256 VGPRs on gfx1250.

#define KERNEL kernel __attribute__((reqd_work_group_size(32, 1, 1))) void
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define LANE __builtin_amdgcn_workitem_id_x()

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// Tiles of a matrix product, whose accumulators fill two MSB groups.
KERNEL tiles(global const half16 *a, global const half16 *b, global float8 *c, int depth) {
  float8 sums[7][7] = {};
  for (int k = 0; k < depth; k++) {
    half16 rows[7], columns[7];
    EACH(i, 7) {
      rows[i] = a[(k * 7 + i) * 32 + LANE];
      columns[i] = b[(k * 7 + i) * 32 + LANE];
    }
    EACH(i, 7) EACH(j, 7) sums[i][j] =
        __builtin_amdgcn_wmma_f32_16x16x32_f16(0, rows[i], 0, columns[j], 0, sums[i][j], 0, 0);
  }
  EACH(i, 7) EACH(j, 7) c[(i * 7 + j) * 32 + LANE] = sums[i][j];
}

// Single registers that all meet each other, many of them in VOPD pairs.
KERNEL mix(global float *data, int turns) {
  float x[300];
  EACH(i, 300) x[i] = data[i * 32 + LANE];
  for (int turn = 0; turn < turns; turn++) {
    EACH(i, 300) x[i] = x[i] * x[(i * 7 + 13) % 300] + x[(i + 101) % 300];
  }
  EACH(i, 300) data[i * 32 + LANE] = x[i];
}

// Branches inside a loop, and LDS.
KERNEL branches(global uint4 *data, global const int *choices, int turns) {
  local uint4 shared[32 * 8];
  uint4 x[72];
  EACH(i, 72) x[i] = data[i * 32 + LANE];
  for (int turn = 0; turn < turns; turn++) {
    if (choices[turn] > 0) {
      EACH(i, 8) shared[i * 32 + LANE] = x[i * 9];
      EACH(i, 8) x[i * 9 + 1] ^= shared[i * 32 + (LANE ^ 1)];
    } else {
      EACH(i, 36) x[2 * i] += x[71 - 2 * i];
    }
  }
  EACH(i, 72) data[i * 32 + LANE] = x[i];
}
