if(WITH_GNURADIO)
    # Both modules must use the pybind11 that built GNU Radio, or they cannot share its type registry.
    # Search GNU Radio's prefix first, because a pybind11 from PyPI may also be installed.
    find_package(pybind11 QUIET PATHS ${gnuradio_prefix} NO_DEFAULT_PATH)
    if(NOT pybind11_FOUND)
        find_package(pybind11 REQUIRED)
    endif()

    # conda-forge's GNU Radio omits the compiler from pybind11's ABI identifier. Both modules must match it.
    file(STRINGS ${Gnuradio_DIR}/GrPybind.cmake has_short_abi_id REGEX "PYBIND11_BUILD_ABI=\"\"")
    if(has_short_abi_id)
        add_compile_definitions(PYBIND11_COMPILER_TYPE="" PYBIND11_BUILD_ABI="")
    endif()
else()
    set(PYBIND11_FINDPYTHON ON)
    find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
    # pip installs dynamic build requirements outside CMake's search path.
    execute_process(COMMAND ${Python_EXECUTABLE} -c "import pybind11; print(pybind11.get_cmake_dir())"
        OUTPUT_VARIABLE pybind11_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    find_package(pybind11 REQUIRED)
endif()

set(package_dir ${GR_PYTHON_DIR}/gnuradio/specsense)

pybind11_add_module(_core NO_EXTRAS bindings/core_bindings.cc)
target_link_libraries(_core PRIVATE specsense-core)
install(TARGETS _core DESTINATION ${package_dir})

if(WITH_GNURADIO)
    pybind11_add_module(specsense_python NO_EXTRAS bindings/python_bindings.cc)
    target_link_libraries(specsense_python PRIVATE gnuradio-specsense)
    # With a relative RPATH, neither ldconfig nor LD_LIBRARY_PATH is needed.
    cmake_path(ABSOLUTE_PATH package_dir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} NORMALIZE
        OUTPUT_VARIABLE absolute_package_dir)
    file(RELATIVE_PATH package_to_library ${absolute_package_dir} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(specsense_python PROPERTIES INSTALL_RPATH "$ORIGIN/${package_to_library}")
    install(TARGETS specsense_python DESTINATION ${package_dir})
endif()

# gnuradio/__init__.py is not installed, because it would shadow GNU Radio's.
install(DIRECTORY ./ DESTINATION ${package_dir}
    FILES_MATCHING PATTERN "*.py" PATTERN "*.pyi" PATTERN "*.onnx" PATTERN "*.sigmf-*"
    PATTERN bindings EXCLUDE PATTERN __pycache__ EXCLUDE)
