// Where a warp's output lies in the source, and the footprint of its filter. fastresample.plan.Warp gives the rules.
#pragma once

#include "convert.cuh"
#include "warping.h"

namespace fastresample {

struct Output {
    int64_t at[MOST_WARPED];  // Its indices in the whole result.
    int64_t entry, channel;
    int64_t source, result, gradient;  // Offsets in bytes. The first is that of its plane.
};

// Moves `output` to the `number`th item of the dimensions that are summed, or of the others.
INLINE void advance(const Warping& warp, const Map& map, int64_t number, bool is_summed, Output& output) {
    ROLLED for (int axis = warp.dimension_count - 1; axis >= 0; --axis) {
        const WarpDimension& dimension = warp.dimensions[axis];
        if (bool(dimension.is_summed) != is_summed) continue;
        const int64_t index = number % dimension.length;
        number /= dimension.length;
        if (dimension.warped >= 0) output.at[dimension.warped] = warp.axes[dimension.warped].start + index;
        else output.source += index * dimension.source_stride;
        output.result += index * (map.gradient ? map.gradient_strides[axis] : dimension.result_stride);
        output.gradient += index * dimension.gradient_stride;
        if (axis == warp.channel_axis) output.channel = index;
        if (axis == 0 && warp.is_stack) output.entry = index;
    }
}

// A map of two axes is the top left of one of three, which leaves the last axis alone.
struct Matrix {
    double item[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    INLINE double* operator[](int i) { return item[i]; }
    INLINE const double* operator[](int i) const { return item[i]; }
};

// Also returns the determinant.
INLINE double adjugate(const Matrix& m, Matrix& out) {
    UNROLLED for (int k = 0; k < 9; ++k) {
        const int i = k / 3, j = k % 3, a = (i + 1) % 3, b = (i + 2) % 3, c = (j + 1) % 3, d = (j + 2) % 3;
        out[j][i] = m[a][c] * m[b][d] - m[a][d] * m[b][c];
    }
    return m[0][0] * out[0][0] + m[0][1] * out[1][0] + m[0][2] * out[2][0];
}

// Denman and Beavers' iteration, for a symmetric matrix whose eigenvalues are at least 1.
INLINE void square_root(Matrix& m, Matrix& inverse) {
    double change = 1;
    ROLLED for (int round = 0; round < 32 && change > 1e-9; ++round) {
        Matrix first, second;
        const double a = 0.5 / adjugate(m, first), b = 0.5 / adjugate(inverse, second);
        change = 0;
        UNROLLED for (int k = 0; k < 9; ++k) {
            const int i = k / 3, j = k % 3;
            const double next = 0.5 * m[i][j] + b * second[i][j];
            change += fabs(next - m[i][j]);
            m[i][j] = next;
            inverse[i][j] = 0.5 * inverse[i][j] + a * first[i][j];
        }
    }
}

// Returns whether the filter is widened. `footprint` and `inverse` start as identities.
INLINE bool find_footprint(Matrix jacobian, double max_step, bool is_blurred, Matrix& footprint, Matrix& inverse) {
    const double noise = 2e-5;
    UNROLLED for (int j = 0; j < 3; ++j) {
        double length = 0;
        UNROLLED for (int i = 0; i < 3; ++i) length += jacobian[i][j] * jacobian[i][j];
        const double factor = max_step / sqrt(fmax(length, max_step * max_step));
        UNROLLED for (int i = 0; i < 3; ++i) jacobian[i][j] = length < 1e30 ? jacobian[i][j] * factor : 0;
    }
    Matrix cofactors;
    const double determinant = adjugate(jacobian, cofactors), squared = determinant * determinant;
    double squared_widths[3];
    bool is_widened = false, slants = false;
    UNROLLED for (int i = 0; i < 3; ++i) {
        double column = 0, row = 0;
        UNROLLED for (int j = 0; j < 3; ++j) {
            column += cofactors[j][i] * cofactors[j][i];
            row += jacobian[i][j] * jacobian[i][j];
        }
        // A singular map gives 0 / 0 here, and fmin then takes the row.
        const double width = fmin(squared / column, row);
        squared_widths[i] = width > 1 + noise ? width : 1;
        footprint[i][i] = is_blurred ? 1 : squared_widths[i];
        is_widened |= footprint[i][i] > 1;
    }
    UNROLLED for (int j = 0; j < 3; ++j) {
        double covered = 0;
        UNROLLED for (int i = 0; i < 3; ++i) covered += cofactors[j][i] * cofactors[j][i] * squared_widths[i];
        const double left = 1 - covered / squared;
        if (!(left > noise)) continue;
        slants = true;
        UNROLLED for (int k = 0; k < 9; ++k) {
            footprint[k / 3][k % 3] += left * (jacobian[k / 3][j] * jacobian[k % 3][j]);
        }
    }
    if (slants) square_root(footprint, inverse);
    UNROLLED for (int i = 0; i < 3; ++i) {
        if (!slants) inverse[i][i] = 1 / (footprint[i][i] = sqrt(footprint[i][i]));
    }
    return is_widened || slants;
}

INLINE double item_of(const Field& field, int64_t offset) {
    return field.item_size == 4 ? load<float>(field.address + offset) : load<double>(field.address + offset);
}

// One coordinate from an array of positions, for the output that is `side` steps along the axis `along`.
INLINE double read_position(const Warping& warp, const Field& field, const Output& output, int k, int along, int side) {
    int64_t offset = output.entry * field.entry_stride + k * field.strides[warp.rank] + side * field.strides[along];
    // With antialiasing, the array also holds the outputs' neighbours.
    const int halo = warp.max_steps[1] > 1;
    ROLLED for (int j = 0; j < warp.rank; ++j) {
        offset += (output.at[j] - max(warp.axes[j].start - halo, int64_t(0))) * field.strides[j];
    }
    const double item = item_of(field, offset), scale = warp.axes[k].scale, shift = warp.axes[k].shift;
    if (scale < 0) return item;
    return field.item_size == 4 ? (float(item) + 1) * float(scale) + float(shift) : (item + 1) * scale + shift;
}

// Each column is the shorter of the steps to an output's two neighbours, so that a seam in the array blurs nothing.
INLINE void difference_positions(const Warping& warp, const Field& field, const Output& output, const double* position,
                                 Matrix& jacobian) {
    ROLLED for (int j = 0; j < warp.rank; ++j) {
        double shortest = INFINITY;
        jacobian[j][j] = 0;
        ROLLED for (int side = -1; side <= 1; side += 2) {
            if (output.at[j] + side < 0 || output.at[j] + side >= warp.axes[j].m) continue;
            double steps[3], length = 0;
            ROLLED for (int i = 0; i < warp.rank; ++i) {
                steps[i] = side * (read_position(warp, field, output, i, j, side) - position[i]);
                length += steps[i] * steps[i];
            }
            if (!(length < shortest)) continue;
            shortest = length;
            ROLLED for (int i = 0; i < warp.rank; ++i) jacobian[i][j] = steps[i];
        }
    }
}

// Writes the position and, for antialiasing, the Jacobian. Returns whether the matrix is affine.
INLINE bool apply_matrix(const Warping& warp, const Map& map, const Output& output, double* position,
                         Matrix& jacobian) {
    const int rank = warp.rank;
    const double* matrix = map.matrices + (output.entry - map.first_entry) * map.matrix_stride;
    const double* last_row = matrix + rank * (rank + 1);
    double divisor = last_row[rank];
    bool is_affine = divisor == 1;
    ROLLED for (int j = 0; j < rank; ++j) {
        divisor += last_row[j] * double(output.at[j]);
        is_affine &= last_row[j] == 0;
    }
    ROLLED for (int i = 0; i < rank; ++i) {
        const double* row = matrix + i * (rank + 1);
        double total = row[rank];
        ROLLED for (int j = 0; j < rank; ++j) total += row[j] * double(output.at[j]);
        position[i] = warp.has_horizon && divisor <= 0 ? (total >= 0 ? 1e300 : -1e300) : total / divisor;
        ROLLED for (int j = 0; j < rank && rank <= 3; ++j) {
            jacobian[i][j] = is_affine ? row[j] : (row[j] - position[i] * last_row[j]) / divisor;
        }
    }
    return is_affine;
}

// Adds the field, which is interpolated linearly with its corners on those of the whole result.
INLINE void displace(const Warping& warp, const Field& field, const Output& output, double* position) {
    ROLLED for (int corner = 0; corner < 1 << warp.rank; ++corner) {
        double weight = 1;
        int64_t offset = output.entry * field.entry_stride;
        ROLLED for (int k = 0; k < warp.rank; ++k) {
            const int64_t last = field.lengths[k] - 1, is_next = corner >> k & 1;
            const double place = double(output.at[k]) * (double(last) / double(max(warp.axes[k].m - 1, int64_t(1))));
            weight *= is_next ? place - floor(place) : 1 - (place - floor(place));
            offset += min(int64_t(place) + is_next, last) * field.strides[k];
        }
        ROLLED for (int k = 0; k < warp.rank && weight != 0; ++k) {
            position[k] += weight * item_of(field, offset + k * field.strides[warp.rank]);
        }
    }
}

// An output's taps. On each axis there are `counts` of them from `first` on, which lies `distances` past the position.
struct TapBox {
    int64_t first[MOST_WARPED];
    double distances[MOST_WARPED];
    int32_t counts[MOST_WARPED];
    bool is_widened;
    Matrix inverse;  // Takes a tap's distance to the filter's own, if that is widened.
};

// Returns false if the output is simply the fill. Any position is safe, however wild.
INLINE bool find_taps(const Warping& warp, const Map& map, const Output& output, TapBox& taps) {
    double position[MOST_WARPED];
    Matrix jacobian, footprint;
    bool is_affine = false;
    if (warp.has_matrix) {
        is_affine = apply_matrix(warp, map, output, position, jacobian);
    } else {
        ROLLED for (int k = 0; k < warp.rank; ++k) position[k] = read_position(warp, map.field, output, k, 0, 0);
        if (warp.max_steps[1] > 1) difference_positions(warp, map.field, output, position, jacobian);
    }
    if (warp.is_displaced) displace(warp, map.field, output, position);
    const double max_step = warp.max_steps[!is_affine], far = 0x1p20;
    taps.is_widened =
        max_step > 1 && find_footprint(jacobian, max_step, warp.is_blurred && is_affine, footprint, taps.inverse);
    ROLLED for (int k = 0; k < warp.rank; ++k) {
        const WarpedAxis& axis = warp.axes[k];
        int count = warp.taps;
        if (taps.is_widened) {
            const double reach = (fabs(footprint[k][0]) + fabs(footprint[k][1]) + fabs(footprint[k][2])) * (count / 2);
            // A footprint that varies is cut off where the CPU's is.
            count = 2 * int(fmin(reach + 0.99999, is_affine ? far / 2 : 1.5 * max_step * (count / 2) + 1));
        }
        const double last = double(axis.n - 1);
        double place = position[k] - double(axis.low);
        if (place != place || (axis.border != EDGE && fabs(place) > 0x1p39)) return false;
        if (place < -axis.margin || place > last + axis.margin) return false;
        if (axis.border == EDGE) place = fmin(fmax(place, -far), last + far);
        const double first = floor(place + 0.5 * (count % 2)) - (count - 1) / 2;
        if (axis.border >= CONSTANT && (first + count <= 0 || first > last)) return false;
        taps.first[k] = int64_t(first);
        taps.distances[k] = first - place;
        taps.counts[k] = count;
    }
    return true;
}

}  // namespace fastresample
