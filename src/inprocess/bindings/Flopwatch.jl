"""
Regions and the end of warm-up, for flopwatch.

This file stands alone, and may be copied into a project. Outside `flopwatch run` it does nothing.
"""
module Flopwatch

export @region, end_warm_up

const OpenRegion = NTuple{8,UInt64} # fw_region
const DEFAULT_CATEGORY = UInt32(1)

const fw_begin = Ref{Ptr{Cvoid}}(C_NULL)
const fw_end = Ref{Ptr{Cvoid}}(C_NULL)
const mark_warm = Ref{Ptr{Cvoid}}(C_NULL)

function __init__()::Nothing
    path = get(ENV, "FLOPWATCH_LIBRARY", "")
    isfile(path) || return nothing
    library = Libc.Libdl.dlopen(path)
    fw_end[] = Libc.Libdl.dlsym(library, :fw_end)
    fw_begin[] = Libc.Libdl.dlsym(library, :fw_begin)
    # A null handle searches the whole process.
    mark_warm[] = ccall(:dlsym, Ptr{Cvoid}, (Ptr{Cvoid}, Cstring), C_NULL, "flopwatch_end_warm_up")
    return nothing
end

function begin_region(group::AbstractString, name::AbstractString)::Union{Base.RefValue{OpenRegion},Nothing}
    fw_begin[] == C_NULL && return nothing
    region = Ref{OpenRegion}()
    ccall(fw_begin[], Cvoid, (Ref{OpenRegion}, UInt32, Cint, Ptr{UInt8}, Ptr{UInt8}),
          region, DEFAULT_CATEGORY, 0, String(group), String(name))
    return region
end

function end_region(region::Union{Base.RefValue{OpenRegion},Nothing}, flops::UInt64, bytes::UInt64)::Nothing
    region === nothing || ccall(fw_end[], Cvoid, (Ref{OpenRegion}, UInt64, UInt64), region, flops, bytes)
    return nothing
end

function work(what::Symbol, value::Real)::UInt64
    0 <= value < 2.0^64 || throw(ArgumentError("a region's $what must be from 0 to 2^64 - 1, not $value"))
    return trunc(UInt64, value)
end

"""
    @region group name [flops=count] [bytes=count] expression

Times `expression`, however it is left, and gives its value. It opens no scope. The counts are the
work of one pass, and are evaluated first.
"""
macro region(group, name, rest...)
    usage = "write @region \"group\" \"name\" [flops=count] [bytes=count] expression"
    isempty(rest) && throw(ArgumentError(usage))
    counts = Dict{Symbol,Any}(:flops => 0, :bytes => 0)
    for option in rest[1:end-1]
        Meta.isexpr(option, :(=)) && haskey(counts, option.args[1]) || throw(ArgumentError(usage))
        counts[option.args[1]] = option.args[2]
    end
    # Without lines of its own, the expansion stays on the user's.
    return Expr(:block,
                :(local flops = work(:flops, $(esc(counts[:flops])))),
                :(local bytes = work(:bytes, $(esc(counts[:bytes])))),
                :(local begun = begin_region($(esc(group)), $(esc(name)))),
                Expr(:tryfinally, esc(rest[end]), :(end_region(begun, flops, bytes))))
end

"""
    end_warm_up()

Has reports begin here, and leave out start-up and the compilation of first calls.
"""
function end_warm_up()::Nothing
    mark_warm[] == C_NULL || ccall(mark_warm[], Cvoid, ())
    return nothing
end

end
