/* The wrappers of GL's calls that can stall a frame. */
#pragma once

#include "daemon/agent/agent.h"
#include "daemon/agent/gl/call.h"

/* X(name without "gl", the most words that its arguments take, whether this call of it is timed).
 * The arguments are `a` to `l`.
 *
 * Small uploads come by the thousand in a frame, and reading the clock for each would cost more
 * than it tells. */
#define BT_GL_STALLS(X)                                                                            \
    X(CompileShader, 1, true)                                                                      \
    X(LinkProgram, 1, true)                                                                        \
    X(ProgramBinary, 4, true)                                                                      \
    X(SpecializeShader, 5, true)                                                                   \
    X(CreateShaderProgramv, 3, true)                                                               \
    X(GetShaderiv, 3, true)                                                                        \
    X(GetProgramiv, 3, true)                                                                       \
    X(GetShaderInfoLog, 4, true)                                                                   \
    X(GetProgramInfoLog, 4, true)                                                                  \
    X(GetObjectParameterivARB, 3, true)                                                            \
    X(Finish, 0, true)                                                                             \
    X(ClientWaitSync, 4, true)                                                                     \
    X(GetQueryObjectiv, 3, IS_RESULT(b))                                                           \
    X(GetQueryObjectuiv, 3, IS_RESULT(b))                                                          \
    X(GetQueryObjecti64v, 3, IS_RESULT(b))                                                         \
    X(GetQueryObjectui64v, 3, IS_RESULT(b))                                                        \
    X(MapBuffer, 2, true)                                                                          \
    X(MapNamedBuffer, 2, true)                                                                     \
    X(MapBufferRange, 4, MAY_WAIT_TO_MAP(d))                                                       \
    X(MapNamedBufferRange, 4, MAY_WAIT_TO_MAP(d))                                                  \
    X(ReadPixels, 7, true)                                                                         \
    X(ReadnPixels, 8, true)                                                                        \
    X(GetTexImage, 5, true)                                                                        \
    X(GetTextureImage, 6, true)                                                                    \
    X(GetBufferSubData, 4, true)                                                                   \
    X(GetNamedBufferSubData, 4, true)                                                              \
    X(BufferData, 4, MANY_BYTES(b))                                                                \
    X(NamedBufferData, 4, MANY_BYTES(b))                                                           \
    X(BufferStorage, 4, MANY_BYTES(b))                                                             \
    X(NamedBufferStorage, 4, MANY_BYTES(b))                                                        \
    X(BufferSubData, 4, MANY_BYTES(c))                                                             \
    X(NamedBufferSubData, 4, MANY_BYTES(c))                                                        \
    X(TexImage2D, 9, MANY_TEXELS(d, e))                                                            \
    X(TexSubImage2D, 9, MANY_TEXELS(e, f))                                                         \
    X(TextureSubImage2D, 9, MANY_TEXELS(e, f))                                                     \
    X(CompressedTexImage2D, 8, MANY_TEXELS(d, e))                                                  \
    X(CompressedTexSubImage2D, 9, MANY_TEXELS(e, f))                                               \
    X(CompressedTextureSubImage2D, 9, MANY_TEXELS(e, f))                                           \
    X(TexImage3D, 10, true)                                                                        \
    X(TexSubImage3D, 11, true)                                                                     \
    X(TextureSubImage3D, 11, true)                                                                 \
    X(CompressedTexImage3D, 9, true)                                                               \
    X(CompressedTexSubImage3D, 11, true)                                                           \
    X(GenerateMipmap, 1, true)                                                                     \
    X(GenerateTextureMipmap, 1, true)

/* X(name without "gl", the suffix of an extension that has the same call). */
#define BT_GL_STALL_ALIASES(X)                                                                     \
    X(CompileShader, ARB)                                                                          \
    X(LinkProgram, ARB)                                                                            \
    X(ProgramBinary, OES)                                                                          \
    X(SpecializeShader, ARB)                                                                       \
    X(GetQueryObjectiv, ARB)                                                                       \
    X(GetQueryObjectuiv, ARB)                                                                      \
    X(MapBuffer, ARB)                                                                              \
    X(MapBuffer, OES)                                                                              \
    X(MapBufferRange, EXT)                                                                         \
    X(BufferData, ARB)                                                                             \
    X(BufferSubData, ARB)                                                                          \
    X(CompressedTexImage2D, ARB)                                                                   \
    X(GenerateMipmap, EXT)

/* GL's entry points jump to the driver and leave no frame, and a driver seldom has symbols. So
 * these also name the call in a stack, and are exported so that stripping keeps their names. */
#define BT_GL_DECLARE_STALL(name, ...) BT_EXPORT bt_gl_function backtrail_gl##name;
BT_GL_STALLS(BT_GL_DECLARE_STALL)
