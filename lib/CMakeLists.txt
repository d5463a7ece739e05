add_compile_options(-Wall -Wextra -Wno-psabi)

# The core does not depend on GNU Radio. Its objects are linked into _core and into the block library.
add_library(specsense-core OBJECT
    geometry.cc
    fft.cc
    row_fft.cc
    kernels.cc
    sample_levels.cc
    front_end.cc)
target_include_directories(specsense-core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_options(specsense-core PRIVATE
    -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast)
set_target_properties(specsense-core PROPERTIES POSITION_INDEPENDENT_CODE ON)

if(NOT WITH_GNURADIO)
    return()
endif()

add_library(gnuradio-specsense SHARED frame_pool.cc active_streams.cc buffer_snapshot.cc spectrogram_impl.cc subscribers.cc)
target_link_libraries(gnuradio-specsense PUBLIC specsense-core gnuradio::gnuradio-runtime)
install(TARGETS gnuradio-specsense LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

if(ENABLE_TESTING)
    find_package(Gnuradio REQUIRED COMPONENTS blocks)
    find_package(Boost REQUIRED COMPONENTS unit_test_framework)
    add_executable(qa_specsense qa_fft.cc qa_front_end.cc qa_spectrogram.cc)
    target_compile_definitions(qa_specsense PRIVATE BOOST_TEST_DYN_LINK)
    target_link_libraries(qa_specsense
        gnuradio-specsense gnuradio::gnuradio-blocks Boost::unit_test_framework)
    add_test(NAME fft COMMAND qa_specsense --run_test=fft_suite)
    add_test(NAME front_end COMMAND qa_specsense --run_test=front_end_suite)
    add_test(NAME spectrogram COMMAND qa_specsense --run_test=spectrogram_suite)
endif()
