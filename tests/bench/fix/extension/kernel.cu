__global__ void twice(float *values)
{
    values[threadIdx.x] *= 2;
}

void launch(float *values)
{
    twice<<<1, 32>>>(values);
}
